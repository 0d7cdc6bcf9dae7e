//! The fence: one item for each partition, which holds its last claim and never expires. Its `mark` is the epoch.
//!
//! The conditions here are `may_claim` and `holds` of `pontoon_core::fencing`, written as DynamoDB expressions.

use std::time::Duration;

use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError::TransactionCanceledException;
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{CancellationReason, ConditionCheck, TransactWriteItem};
use pontoon_core::Timestamp;
use pontoon_core::port::outbox::{Fence, Fenced};
use pontoon_core::port::store::StoreError;

use crate::expression::Expression;
use crate::item::{Found, Kind, NewItem};
use crate::resource::MAX_ROUNDS;
use crate::table::{Conditional, Table, built};

/// A transaction takes 100 actions, and one is the check on the fence.
const MAX_WRITES: usize = 99;
const CONDITION_FAILED: &str = "ConditionalCheckFailed";
/// Reasons for a cancelled transaction after which it is worth trying again.
const PASSING_REASONS: [&str; 4] = ["None", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"];

/// A leader may repeat its claim. So if the SDK retries a claim that has landed, the retry is accepted too.
pub(super) async fn claim(
    table: &Table,
    partition: &str,
    fence: &Fence,
    now: Timestamp,
    stale_after: Duration,
) -> Result<Fenced, StoreError> {
    let item = NewItem::at(Kind::Fence.sole_key(partition)).with("mark", fence.version);
    let item = item.with("owner", fence.owner.as_str()).with("claimed_ms", now);
    let may_claim = naming(fence, "#mark < :mark OR (#mark = :mark AND (#owner = :owner OR #claimed_ms <= :stale))");
    match table.put(item, &may_claim.with(":stale", now - stale_after).or_absent()).await? {
        Conditional::Applied => Ok(Fenced::Accepted),
        Conditional::Refused(held) => refused_by(held),
    }
}

/// Makes `writes` in transactions that also check the fence. They go one after another, since two that check the same
/// fence at once would cancel each other. A write whose own condition fails is left out.
pub(super) async fn write_under(
    table: &Table,
    partition: &str,
    fence: &Fence,
    mut writes: Vec<TransactWriteItem>,
) -> Result<Fenced, StoreError> {
    loop {
        let later = writes.split_off(writes.len().min(MAX_WRITES));
        let answer = transact(table, check(table, partition, fence), writes).await?;
        if answer != Fenced::Accepted || later.is_empty() {
            return Ok(answer);
        }
        writes = later;
    }
}

async fn transact(
    table: &Table,
    check: TransactWriteItem,
    mut writes: Vec<TransactWriteItem>,
) -> Result<Fenced, StoreError> {
    for round in 0..MAX_ROUNDS {
        table.0.pause(round).await;
        let actions = std::iter::once(&check).chain(&writes).cloned().collect();
        let request = table.client().transact_write_items().set_transact_items(Some(actions));
        let Err(error) = table.0.in_time(request.send()).await? else { return Ok(Fenced::Accepted) };
        let Some(TransactionCanceledException(cancelled)) = error.as_service_error() else {
            return Err(table.0.failed(&error));
        };
        // One reason for each action, in the order of the request.
        let reasons = cancelled.cancellation_reasons();
        let mut codes = reasons.iter().filter_map(CancellationReason::code);
        if let Some(code) = codes.find(|code| *code != CONDITION_FAILED && !PASSING_REASONS.contains(code)) {
            return Err(StoreError::Broken(format!("{} cancelled a transaction ({code})", table.0)));
        }
        let mut failures = reasons.iter().map(|reason| (reason.code() == Some(CONDITION_FAILED)).then_some(reason));
        if let Some(at_fence) = failures.next().flatten() {
            return refused_by(at_fence.item.clone().map(Found::new).transpose()?);
        }
        writes.retain(|_| failures.next().flatten().is_none());
    }
    Err(table.0.busy())
}

fn check(table: &Table, partition: &str, fence: &Fence) -> TransactWriteItem {
    let holds = naming(fence, "#mark = :mark AND #owner = :owner");
    let check = (ConditionCheck::builder().table_name(table.name()).set_key(Some(Kind::Fence.sole_key(partition))))
        .set_expression_attribute_names(holds.names())
        .set_expression_attribute_values(holds.values())
        .condition_expression(holds.text)
        .return_values_on_condition_check_failure(AllOld);
    TransactWriteItem::builder().condition_check(built(check.build())).build()
}

fn naming(fence: &Fence, condition: &str) -> Expression {
    Expression::present_and(condition).with(":mark", fence.version).with(":owner", fence.owner.as_str())
}

fn refused_by(fence: Option<Found>) -> Result<Fenced, StoreError> {
    Ok(Fenced::Refused { mark: fence.map_or(Ok(0), |fence| fence.number("mark"))? })
}
