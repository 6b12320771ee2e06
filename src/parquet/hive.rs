//! Values in the names of folders, such as `country=NO`, which Hive and its heirs write.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::error::{Result, quoted};
use crate::types::{Type, Value};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values in a file's folders, from the outermost.
pub(super) fn folders(
    location: &str,
) -> impl DoubleEndedIterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let folders = location.rsplit_once('/').unwrap_or_default().0.split('/');
    let pairs =
        folders.filter_map(|folder| folder.split_once('=')).filter(|(key, _)| !key.is_empty());
    let decode = |text| percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text));
    pairs.map(move |(key, value)| (decode(key), decode(value)))
}

/// The text that the innermost folder with this key gives. Hive writes keys in lower case.
pub(super) fn find<'a>(location: &'a str, key: &str) -> Option<Cow<'a, str>> {
    folders(location).rfind(|it| it.0.eq_ignore_ascii_case(key)).map(|it| it.1)
}

/// Some writers spell null as the word, but in a column of strings that is a value.
pub(super) fn value(field_type: &Type, text: &str) -> Result<Option<Value<'static>>> {
    let is_null =
        text == NULL || (*field_type != Type::String && text.eq_ignore_ascii_case("null"));
    let value = (!is_null).then(|| Value::from_text(field_type, text)).transpose();
    value.map_err(|error| error.at(format_args!("the folder for {}", quoted(text))))
}

/// The type for these values. It is a string unless another type prints each value as it is spelled.
pub(super) fn infer_type(texts: &[Cow<'_, str>]) -> Type {
    let fits = |candidate: &Type| {
        let values: Result<Vec<_>> = texts.iter().map(|text| value(candidate, text)).collect();
        values.is_ok_and(|values| {
            let mut present = values
                .iter()
                .zip(texts)
                .filter_map(|(value, text)| Some((value.as_ref()?, text)))
                .peekable();
            present.peek().is_some() && present.all(|(value, text)| value.to_string() == **text)
        })
    };
    [Type::Long, Type::Date, Type::Boolean].into_iter().find(fits).unwrap_or(Type::String)
}
