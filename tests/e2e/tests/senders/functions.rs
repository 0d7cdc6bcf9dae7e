//! What is particular to the `lambda` and `step_functions` senders.

use pontoon_core::{Class, Reason};
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, TRACE, message, order, sort};
use crate::stand_in::{Refusal, Trouble};

#[tokio::test]
async fn a_functions_error_is_retried_unless_it_is_named_poison_in_any_runtimes_spelling() {
    let rig = Rig::new(Kind::Lambda).await;
    let (poison, failed) = ((Class::Poison, Reason::REJECTED), (Class::Retryable, Reason::FUNCTION_FAILED));
    for (kind, expected) in [
        (json!("PoisonMessage"), &poison),
        (json!("PoisonMessageError"), &poison),
        (json!("com.shop.Handler$PoisonMessageException"), &poison),
        (json!("shop::PoisonMessage"), &poison),
        (json!("Function<PoisonMessage>"), &poison),
        (json!("NotAPoisonMessage"), &failed),
        (json!("KeyError"), &failed),
        (json!("card 4111"), &failed),
        (json!(null), &failed),
        (json!("Sandbox.Timedout"), &(Class::Retryable, Reason::TIMED_OUT)),
    ] {
        rig.stand_in.world().function_result = Some(Err(json!({ "errorType": kind, "errorMessage": "card 4111" })));
        let fault = rig.fail(message(order(1))).await;
        assert_eq!(&sort(&fault), expected, "{kind}");
        assert!(!fault.to_string().contains("4111") && fault.detail_with_reply().ends_with("card 4111"), "{fault}");
    }
    for (text, expected) in [("PoisonMessage: no items", &poison), ("no PoisonMessage: a", &failed)] {
        rig.stand_in.world().function_result = Some(Err(json!({ "errorType": "errorString", "errorMessage": text })));
        assert_eq!(&sort(&rig.fail(message(order(1))).await), expected);
    }
    rig.stand_in.world().function_result = Some(Err(json!("no object")));
    assert_eq!(sort(&rig.fail(message(order(1))).await), failed);
    rig.stand_in.world().function_result = Some(Ok(json!({ "errorType": "PoisonMessage" })));
    rig.deliver(message(order(1))).await;
}

#[tokio::test]
async fn headers_fill_the_client_context_to_its_last_byte() {
    let rig = Rig::with(Kind::Lambda, json!({ "function_name": "f:live" })).await;
    let received = rig.deliver(message(order(1)).header("name", "é \"🙂\"").about("new")).await;
    assert_eq!([received.header("name"), received.header("Subject")], [Some("é \"🙂\""), Some("new")]);
    assert!(received.target.ends_with(":function:f:live"), "{}", received.target);
    assert_eq!(rig.deliver(message(order(1)).header("h", &"x".repeat(2664))).await.headers.len(), 1);
    rig.assert_poison(message(order(1)).header("h", &"x".repeat(2666)), Reason::TOO_LARGE).await;
}

#[tokio::test]
async fn only_json_is_sent_and_a_byte_order_mark_is_left_out() {
    for kind in [Kind::Lambda, Kind::StepFunctions] {
        let rig = Rig::new(kind).await;
        for body in [&b""[..], b"text", b"{\"a\":", b"\"\xff\""] {
            rig.assert_poison(message(body), Reason::INVALID_BODY).await;
        }
        assert_eq!(rig.deliver(message("\u{feff}[1]")).await.body, "[1]");
    }
}

#[tokio::test]
async fn an_execution_is_named_by_its_delivery_so_one_that_exists_is_delivered() {
    let rig = Rig::new(Kind::StepFunctions).await;
    let sent = message(order(1)).traced(TRACE);
    let received = rig.deliver(sent.clone()).await;
    assert_eq!([received.field("Name"), received.field("TraceHeader")], [Some(&*sent.id), Some(TRACE)]);
    rig.trouble(order(1), Trouble::Call(Refusal::new(400, "ExecutionAlreadyExists")));
    rig.deliver_all([sent]).await;
}

#[tokio::test]
async fn a_refusal_of_the_destinations_own_name_blames_no_message() {
    for (kind, code) in [
        (Kind::Lambda, "InvalidParameterValueException"),
        (Kind::StepFunctions, "ValidationException"),
        (Kind::StepFunctions, "StateMachineDeleting"),
    ] {
        let rig = Rig::new(kind).await;
        rig.trouble(order(1), Trouble::Call(Refusal::new(400, code)));
        assert_eq!(sort(&rig.fail(message(order(1))).await), (Class::Retryable, Reason::MISCONFIGURED), "{code}");
    }
}
