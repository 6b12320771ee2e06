//! Random blocks of records, with their hints. The fuzzer's seeds use this too.

use fastrand::Rng;

use super::guided::{Hint, Pattern};

pub(crate) const PATTERNS: [Pattern; 5] =
    [Pattern::Steady, Pattern::Varying, Pattern::Path, Pattern::EqualValues, Pattern::KeyedBytes];

/// A block of at least `size` bytes. Each record has a section of each pattern, and `columns`
/// items in each map.
pub(crate) fn records(rng: &mut Rng, size: usize, columns: u64) -> (Vec<u8>, Vec<Hint>) {
    let (mut block, mut hints) = (Vec::new(), Vec::new());
    let first_key = [1, 60, 8190, 2_147_483_000][rng.usize(..4)];
    // The chance, out of 256, that a value is random.
    let noise = [0, 4, 40, 200][rng.usize(..4)];
    while block.len() < size {
        let rows = number(rng);
        for (section, pattern) in (0..).zip(PATTERNS) {
            hints.push(Hint { start: block.len() as u32, section, pattern });
            if pattern == Pattern::Path {
                put_bytes(&mut block, path(rng).as_bytes());
                continue;
            }
            block.push(2);
            put_number(&mut block, columns);
            for key in first_key..first_key + columns {
                put_number(&mut block, key);
                let value = if rng.u8(..) < noise { number(rng) } else { key * key % 1000 };
                match pattern {
                    Pattern::EqualValues => put_number(&mut block, rows),
                    Pattern::KeyedBytes => match key % 16 {
                        2 => put_bytes(&mut block, path(rng).as_bytes()),
                        3..9 => put_bytes(&mut block, &value.to_le_bytes()),
                        copies => put_bytes(
                            &mut block,
                            value.to_string().repeat(copies as usize % 3).as_bytes(),
                        ),
                    },
                    _ => put_number(&mut block, value),
                }
            }
            block.push(0);
        }
    }
    (block, hints)
}

fn number(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u32(1..64)
}

fn path(rng: &mut Rng) -> String {
    let folder = "folder/".repeat([1, 2, 3, 50][rng.usize(..4)]);
    format!("s3://bucket/{folder}{:032x}-{}.parquet", rng.u8(..4), number(rng))
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend(bytes);
}

fn put_number(out: &mut Vec<u8>, number: u64) {
    let mut rest = number << 1;
    while rest > 0x7f {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}
