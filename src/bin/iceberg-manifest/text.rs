//! Reading text files in the encodings that editors and shells produce.

use std::io::Read;
use std::path::Path;

use crate::failure::{InFile, Outcome};

/// The text of a file, or of standard input for `-`: UTF-8, or UTF-16 with a byte order mark, which
/// is what PowerShell writes.
pub(crate) fn read(path: &Path) -> Outcome<String> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes).in_file(path)?;
    } else {
        bytes = std::fs::read(path).in_file(path)?;
    }
    let utf16 = |unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (units, []) => String::from_utf16(&Vec::from_iter(units.iter().copied().map(unit))).ok(),
        _ => None,
    };
    let text = match bytes[..] {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => None,
    };
    let text = text.map_or_else(|| String::from_utf8(bytes), Ok).map_err(|error| {
        format!("byte {} is not text: save it as UTF-8", error.utf8_error().valid_up_to() + 1)
    });
    let mut text = text.in_file(path)?;
    if text.starts_with('\0') || text.get(1..2) == Some("\0") {
        return Err("it looks like UTF-16 without a byte order mark: save it as UTF-8")
            .in_file(path);
    }
    // Remove the byte order mark.
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
