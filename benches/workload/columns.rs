//! The columns of a table of shop events, and how their bounds vary from file to file.

use fastrand::Rng;
use iceberg_manifest::Type;

use super::{DAY_MICROS, FIRST_DAY};
use Bounds::{Among, Constant, Rising, Score, Spread, Text, Time, Updated};

pub(super) struct Column {
    base_name: &'static str,
    pub(super) field_type: Type,
    pub(super) bytes_per_row: f64,
    /// The most that a file's rows are null.
    pub(super) null_share: f64,
    /// The files with only nulls, and so without bounds.
    pub(super) all_null_share: f64,
    bounds: Bounds,
}

enum Bounds {
    /// Grows by so much a day.
    Rising(i64),
    Time,
    /// Ends a day or two after the file's time.
    Updated,
    /// Anywhere below the first number, and a little below the second.
    Spread(i64, i64),
    /// Strings cut to 16 bytes: ten hex digits between a prefix and a suffix.
    Text([(&'static str, &'static str); 2]),
    Among(&'static [&'static str], &'static [&'static str]),
    Constant(i64, i64),
    /// Doubles just inside 0 and 1, with every bit in use.
    Score,
}

const MONEY: Type = Type::Decimal { precision: 18, scale: 2 };

#[rustfmt::skip]
static COLUMNS: [Column; 20] = [
    column("id", Type::Long, 3.1, Rising(1_000_000_000)),
    column("ts", Type::Timestamptz, 4.2, Time),
    column("order_id", Type::Long, 2.9, Rising(100_000_000)),
    column("customer_id", Type::Long, 3.6, Spread(5_000, 90_000_000)),
    column("session", Type::String, 18.0, Text([("00000", "-"), ("fffff", ".")])),
    column("event", Type::String, 0.4, Among(&["add_to_cart", "checkout", "click"], &["search", "view"])),
    column("country", Type::String, 0.7, Among(&["AD", "AE", "AR"], &["VN", "ZA", "ZW"])),
    column("city", Type::String, 1.6, Among(&["Aachen", "Aalborg", "Aba", "Abidjan"], &["Zagreb", "Zug", "Zwolle"]))
        .nulls(0.1, 0.0),
    column("url", Type::String, 14.0, Among(&["https://shop.exa"], &["https://shop.exb"])),
    column("email", Type::String, 11.0, Text([("a", "@mail"), ("z", "@maim")])).nulls(0.3, 0.0),
    column("price", MONEY, 2.4, Spread(400, 10_000_000)),
    column("tax", MONEY, 1.9, Spread(40, 900_000)).nulls(0.05, 0.0),
    column("quantity", Type::Int, 0.6, Spread(2, 200)),
    column("status_code", Type::Int, 0.2, Constant(200, 503)),
    column("score", Type::Double, 7.4, Score),
    column("weight", Type::Double, 2.8, Spread(30, 50_000)).nulls(0.2, 0.0),
    column("is_mobile", Type::Boolean, 0.1, Constant(0, 1)),
    column("updated_at", Type::Timestamptz, 4.9, Updated),
    column("coupon", Type::String, 0.3, Among(&["AUTUMN10", "BF24", "EARLYBIRD"], &["VIP", "WELCOME5", "XMAS"]))
        .nulls(0.99, 0.15),
    column("latency_ms", Type::Long, 1.7, Spread(9, 60_000)),
];

/// Ids and columns: the base ones, then copies of all but the three that filters use.
pub(super) fn first(count: usize) -> impl Iterator<Item = (i32, &'static Column)> {
    (1..).zip(COLUMNS.iter().chain(COLUMNS[3..].iter().cycle())).take(count)
}

const fn column(name: &'static str, field_type: Type, bytes: f64, bounds: Bounds) -> Column {
    let (null_share, all_null_share) = (0.0, 0.0);
    Column { base_name: name, field_type, bytes_per_row: bytes, null_share, all_null_share, bounds }
}

impl Column {
    const fn nulls(mut self, null_share: f64, all_null_share: f64) -> Self {
        (self.null_share, self.all_null_share) = (null_share, all_null_share);
        self
    }

    pub(super) fn name(&self, id: i32) -> String {
        let name = self.base_name;
        if id as usize > COLUMNS.len() { format!("{name}_{id}") } else { name.into() }
    }

    /// The lower and upper bound of a file that covers `span`, in days since the first day.
    pub(super) fn bounds(&self, rng: &mut Rng, span: [f64; 2]) -> [Vec<u8>; 2] {
        let time = |days: f64| {
            self.pack(i64::from(FIRST_DAY) * DAY_MICROS + (days * DAY_MICROS as f64) as i64)
        };
        match self.bounds {
            Rising(per_day) => span.map(|days| self.pack((days * per_day as f64) as i64)),
            Time => span.map(time),
            Updated => [span[0] + rng.f64() / 99.0, span[1] + 1.0 + rng.f64()].map(time),
            Spread(low, high) => [low as f64 * rng.f64(), high as f64 * (1.0 - rng.f64() / 4.0)]
                .map(|number| self.pack(number as i64)),
            Text(ends) => ends.map(|(a, b)| format!("{a}{:010x}{b}", rng.u64(..1 << 40)).into()),
            Among(low, high) => [low, high].map(|words| words[rng.usize(..words.len())].into()),
            Constant(low, high) => [low, high].map(|number| self.pack(number)),
            Score => [rng.f64() / 1e4, 1.0 - rng.f64() / 1e4].map(|x| x.to_le_bytes().into()),
        }
    }

    /// The binary form of a number that is not negative. Doubles and decimals count in cents.
    fn pack(&self, number: i64) -> Vec<u8> {
        match self.field_type {
            Type::Boolean => vec![number as u8],
            Type::Int => (number as i32).to_le_bytes().into(),
            Type::Double => (number as f64 / 100.0).to_le_bytes().into(),
            // The fewest bytes that leave room for the sign.
            Type::Decimal { .. } => {
                number.to_be_bytes()[(number.leading_zeros() as usize - 1) / 8..].into()
            }
            _ => number.to_le_bytes().into(),
        }
    }
}
