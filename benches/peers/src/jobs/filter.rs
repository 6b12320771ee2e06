//! The filters that tables are planned with.

use super::Table;
use crate::protocol::Round;
use crate::workload::Result;

const ORDER_ID: i64 = 1_051_500_000;
/// 2024-01-11, in microseconds.
const DAY: [i64; 2] = [1_704_931_200_000_000, 1_705_017_600_000_000];
const LIST_LENGTH: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filter {
    Column,
    Day,
    Scattered,
    InList,
    Broad,
    None,
}

impl Filter {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Column => "column",
            Self::Day => "day",
            Self::Scattered => "scattered",
            Self::InList => "in-list",
            Self::Broad => "broad",
            Self::None => "all",
        }
    }

    pub(super) fn round(self, table: &Table) -> Round {
        let mut round = Round::default();
        match self {
            Self::Column => round.order_id = Some(ORDER_ID),
            Self::Day => round.ts = Some(DAY),
            Self::Scattered => round.customers_below = Some(5),
            Self::InList => {
                let (mut rng, last) = (fastrand::Rng::with_seed(1), table.last_order_id());
                round.order_ids = Some((0..LIST_LENGTH).map(|_| rng.i64(0..=last)).collect());
            }
            Self::Broad => round.customers_below = Some(89_990_000),
            Self::None => {}
        }
        round
    }

    pub(super) fn caption(self, table: &Table) -> Result<String> {
        let round = self.round(table);
        let text = match (self, round.customers_below) {
            (_, Some(limit)) => format!("`customer_id < {limit}`"),
            (Self::Column, _) => format!("`order_id = {ORDER_ID}`"),
            (Self::Day, _) => "`ts` in 2024-01-11".into(),
            (Self::InList, _) => format!("{LIST_LENGTH} random values of `order_id`"),
            _ => "no filter".into(),
        };
        Ok(format!(
            "Plan with {text}: the list leaves {} of {} manifests, and {} of {} files match.",
            table.opened(&round).len(),
            table.manifests.len(),
            table.plan(&round)?.get("files")?,
            table.workload.files,
        ))
    }
}
