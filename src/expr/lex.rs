//! Splitting a filter's text into tokens.

use std::str::FromStr;

use crate::error::{Error, Result, err, quoted};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword or a bare name.
    Word(&'a str),
    /// A name in double quotes or backticks.
    Name(String),
    Text(String),
    Number(&'a str),
    Binary(Vec<u8>),
    Symbol(&'static str),
    End,
}

impl Token<'_> {
    /// Whether it is this keyword, in any case, or this symbol.
    pub(super) fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Word(it) | Self::Symbol(it) if it.eq_ignore_ascii_case(wanted))
    }
}

/// Longer ones first.
const SYMBOLS: [&str; 14] =
    ["<=", ">=", "<>", "!=", "==", "::", "=", "<", ">", "(", ")", ",", ".", ";"];

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a name needs no quotes.
pub(super) fn is_plain_name(name: &str) -> bool {
    let reserved = ["not", "true", "false"].iter().any(|word| name.eq_ignore_ascii_case(word));
    !reserved && name.chars().all(is_word_part) && name.starts_with(|c: char| !c.is_ascii_digit())
}

/// Whether the whole text is a number, with no word such as `inf` in it.
pub(super) fn is_number(text: &str) -> bool {
    matches!(scan(text), Ok((Token::Number(_), length)) if length == text.len())
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    /// The current token, and where it starts and ends.
    pub(super) token: Token<'a>,
    start: usize,
    end: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self> {
        // Editors on Windows start a saved filter with a byte order mark.
        let text = text.trim_start_matches('\u{feff}');
        let mut lexer = Self { text, token: Token::End, start: 0, end: 0 };
        lexer.advance()?;
        Ok(lexer)
    }

    /// Moves to the next token, and returns the one that was current.
    pub(super) fn advance(&mut self) -> Result<Token<'a>> {
        let rest = self.text[self.end..].trim_start();
        self.start = self.text.len() - rest.len();
        let (token, length) = scan(rest).map_err(|problem| self.error(problem))?;
        self.end = self.start + length;
        Ok(std::mem::replace(&mut self.token, token))
    }

    /// Moves past the current token if it is this keyword or symbol.
    pub(super) fn accept(&mut self, wanted: &str) -> Result<bool> {
        let found = self.token.is(wanted);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub(super) fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.accept(wanted)? { Ok(()) } else { Err(self.error(&format!("expected `{wanted}`"))) }
    }

    /// The token after the current one, unless it is malformed.
    pub(super) fn peek(&self) -> Option<Token<'a>> {
        scan(self.text[self.end..].trim_start()).ok().map(|(token, _)| token)
    }

    /// The name of the function that is called here, in lower case.
    pub(super) fn function(&self) -> Option<String> {
        let Token::Word(name) = self.token else { return None };
        self.is_call(name).then(|| name.to_ascii_lowercase())
    }

    pub(super) fn is_call(&self, name: &str) -> bool {
        self.token.is(name) && self.text[self.end..].trim_start().starts_with('(')
    }

    /// Moves past `name(`, if that comes next.
    pub(super) fn accept_call(&mut self, name: &str) -> Result<bool> {
        Ok(self.is_call(name) && self.accept(name)? && self.accept("(")?)
    }

    pub(super) fn integer<T: FromStr>(&mut self) -> Result<T> {
        let number =
            if let Token::Number(digits) = self.token { digits.parse().ok() } else { None };
        let number = number.ok_or_else(|| self.error("expected a whole number"))?;
        self.advance().map(|_| number)
    }

    pub(super) fn text(&mut self) -> Result<String> {
        let Token::Text(text) = self.token.clone() else {
            return Err(self.error("expected a value (text goes in single quotes)"));
        };
        self.advance().map(|_| text)
    }

    /// An error at the current token.
    pub(super) fn error(&self, problem: &str) -> Error {
        let (before, rest) = self.text.split_at(self.start);
        if rest.is_empty() {
            return err!(InvalidInput, "filter: {problem} at the end");
        }
        let near: String = rest.chars().take(24).collect();
        err!(
            InvalidInput,
            "filter: {problem} at character {}, {}",
            before.chars().count() + 1,
            quoted(near)
        )
    }
}

/// The token that `text` starts with, and its length.
fn scan(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let starts_number =
        unsigned.strip_prefix('.').unwrap_or(unsigned).starts_with(|c: char| c.is_ascii_digit());
    match text.chars().next() {
        None => Ok((Token::End, 0)),
        Some('\'') => unquote(text, '\'').map(|(text, length)| (Token::Text(text), length)),
        Some(quote @ ('"' | '`')) => {
            unquote(text, quote).map(|(name, length)| (Token::Name(name), length))
        }
        Some('x' | 'X') if text[1..].starts_with('\'') => {
            let (digits, length) = unquote(&text[1..], '\'')?;
            let bytes = hex::decode(digits).map_err(|_| "expected pairs of hex digits")?;
            Ok((Token::Binary(bytes), length + 1))
        }
        Some(_) if starts_number => scan_number(text),
        Some(c) if is_word_part(c) => {
            let length = text.find(|c| !is_word_part(c)).unwrap_or(text.len());
            Ok((Token::Word(&text[..length]), length))
        }
        Some('‘' | '’' | '“' | '”') => {
            Err("use straight quotes, '' for text and \"\" for names,")
        }
        Some(_) => {
            let symbol = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol));
            symbol.map(|symbol| (Token::Symbol(symbol), symbol.len())).ok_or("unexpected character")
        }
    }
}

fn scan_number(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    // Take all that is glued together, so that a bare date or `1st` is refused as a whole.
    let length = text
        .find(|c| !is_word_part(c) && !matches!(c, '.' | '+' | '-' | ':'))
        .unwrap_or(text.len());
    let length = text[..length].find("::").unwrap_or(length);
    match text[..length].parse::<f64>() {
        Ok(_) => Ok((Token::Number(&text[..length]), length)),
        Err(_) => {
            Err("not a number (dates and times go in single quotes, odd names in double ones)")
        }
    }
}

/// The text inside the quotes that `text` starts with, and its length with those quotes.
fn unquote(text: &str, quote: char) -> Result<(String, usize), &'static str> {
    let (mut inner, mut rest) = (String::new(), &text[1..]);
    loop {
        let (piece, after) = rest.split_once(quote).ok_or("this quote is never closed")?;
        inner += piece;
        let Some(after) = after.strip_prefix(quote) else {
            return Ok((inner, text.len() - after.len()));
        };
        inner.push(quote);
        rest = after;
    }
}
