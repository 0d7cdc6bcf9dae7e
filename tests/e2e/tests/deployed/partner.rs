//! The example that looks up a customer, sends to a paced partner with OAuth2, and writes everything to S3.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_ssm::types::ParameterType;
use pontoon_e2e::objects::Bucket;
use pontoon_e2e::partner::{CLIENT_SECRET, Partner};
use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Function, eventually};
use serde_json::{Value, json};

const ORDERS: usize = 120;
/// The partner and the functions share two cores with other tests, so a request can be late in being seen.
const SEEN_LATE_BY: Duration = Duration::from_millis(150);

fn ids(bodies: impl IntoIterator<Item = String>) -> BTreeSet<u64> {
    let id = |order: Value| order["id"].as_u64().filter(|_| order["customer"]["tier"] == "gold").expect("a customer");
    bodies.into_iter().map(|body| id(serde_json::from_str(&body).unwrap())).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_partner_gets_every_order_through_an_outage_at_ten_a_second_and_so_does_s3() {
    let stack = Deployment::new().parameter("DestinationArns", "arn:aws:s3:::shop-lake/orders/*").deploy().await;
    let (crm, partner, lake) =
        (Partner::start().await, Partner::start().await, Bucket::create(&stack.config, "shop-lake").await);
    let routes = example("partner-orders/routes.yaml").replace("https://crm.example.com", &crm.url);
    stack.apply(&routes.replace("https://api.partner.example", &partner.url)).says(&["secrets/crm-secret"]);
    for name in ["crm-secret", "partner-secret"] {
        let put = stack.ssm.put_parameter().name(format!("{}/secrets/{name}", stack.output("ConfigPath")));
        put.value(CLIENT_SECRET).r#type(ParameterType::SecureString).send().await.unwrap();
    }
    stack.pontoon("doctor").exits(0).says(&["0 errors"]);

    // If sends were admitted before they had a token, this would bunch two seconds' worth together.
    partner.books().token_delay = Duration::from_millis(900);
    let (orders, count) =
        (stack.own_queue("IngressQueue"), |status| partner.statuses().iter().filter(|it| **it == status).count());
    orders
        .send(
            (0..=ORDERS)
                .map(|id| json!({ "id": id, "customer_id": if id == ORDERS { 0 } else { 1 + id % 5 } }).to_string()),
        )
        .await;
    eventually("some orders", async || (count(200) >= 30).then_some(())).await;
    partner.books().refusal = Some(503);
    eventually("the outage to be met", async || (count(503) >= 25).then_some(())).await;
    // It comes back having forgotten its tokens.
    {
        let mut books = partner.books();
        (books.refusal, books.live_tokens) = (None, Vec::new());
    }
    let accepted = || ids(partner.books().requests.iter().filter(|it| it.status == 200).map(|it| it.body.clone()));
    let drain_until_done = async || {
        stack.invoke(Function::Drainer, &json!({})).await.unwrap();
        (accepted().len() == ORDERS).then_some(())
    };
    eventually("every order", drain_until_done).await;

    let requests = partner.books().requests.clone();
    let closest = requests.windows(11).map(|eleven| eleven[10].at - eleven[0].at).min().unwrap();
    println!("{} requests, of which the closest eleven took {closest:?}", requests.len());
    assert!(closest + SEEN_LATE_BY > Duration::from_secs(1) && count(401) > 0, "{closest:?}");
    let objects = lake.objects().await.len();
    println!("{objects} objects, {} look-ups, {} tokens", crm.statuses().len(), partner.books().token_requests.len());
    assert_eq!(ids(lake.bodies().await), accepted());
    assert!(objects < ORDERS / 2 && crm.statuses().len() < ORDERS);
    assert_eq!(stack.await_dead_letters("orders", 1).await[0]["reason"], "not_found");

    partner.books().refusal = Some(400);
    orders.send([json!({ "id": ORDERS + 1, "customer_id": 1 }).to_string()]).await;
    let letters = json!(stack.await_dead_letters("orders", 2).await).to_string();
    let logs = json!(Function::ALL.map(|function| stack.logs(function))).to_string();
    assert!(letters.contains("total must be positive") && !logs.contains("total must be positive"), "{letters}");
    assert!(["the-partner", "s3cr3t"].iter().all(|secret| !letters.contains(secret) && !logs.contains(secret)));
}
