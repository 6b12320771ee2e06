//! Answers each line of JSON on standard input with one on standard output, as this crate or, given
//! the argument `iceberg-rust`, as that one. See engines.py.

mod history;
mod manifests;
mod ours;
mod request;
mod residuals;
mod their_manifests;
mod theirs;

use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let is_theirs = std::env::args().any(|argument| argument == "iceberg-rust");
    let catalog = theirs::catalog().await?;
    for line in std::io::stdin().lines() {
        let request::Request { path, verb } = serde_json::from_str(&line?)?;
        let answer = match is_theirs {
            true => theirs::answer(&catalog, &path, verb).await,
            false => ours::answer(&path, verb),
        };
        match answer {
            Ok(answer) => println!("{}", json!({"answer": answer})),
            Err(error) => println!("{}", json!({"error": error.to_string()})),
        }
    }
    Ok(())
}
