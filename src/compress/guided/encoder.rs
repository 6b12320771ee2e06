//! Deflating the blocks of one file.

use std::cell::Cell;

use super::coder::Coder;
use super::hints::Hint;
use super::matcher::tokenize;
use super::recent::Recent;
use super::tokens::TokenBuffer;
use super::window::{MAX_BLOCK_BYTES, Window};

/// A block of fewer tokens gets codes of its own. It says too little about later blocks, and a
/// header that lists every symbol would be a noticeable part of it.
const MIN_SHARING_TOKENS: usize = 8_000;

/// The most blocks that share one set of codes.
const SHARING_BLOCKS: usize = 16;

/// The buffers and tables, about 700 KB. A small block touches few of their pages.
struct State {
    window: Window,
    recent: Recent,
    tokens: Box<TokenBuffer>,
    coder: Coder,
}

thread_local! {
    /// Allocating the state takes longer than deflating a small manifest, so an encoder leaves it
    /// for the thread's next one. Nothing in it influences that encoder's output.
    static SPARE: Cell<Option<Box<State>>> = const { Cell::new(None) };
}

/// Deflates the blocks of one file, each into a stream of its own.
#[derive(Default)]
pub(crate) struct Encoder {
    state: Option<Box<State>>,
    /// How many more blocks may use the coder's present codes.
    blocks_left: usize,
    /// What a token took with those codes in the block that they were trained on.
    trained_bytes_per_token: f32,
}

impl Encoder {
    /// Compresses `block` into the start of `out`, and returns the compressed size. Returns `None`
    /// for a block that has no hints, is too large for this encoder, or would not get smaller.
    pub(crate) fn encode(
        &mut self,
        block: &[u8],
        hints: &[Hint],
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        if hints.is_empty() || block.len() >= MAX_BLOCK_BYTES {
            return None;
        }
        let State { window, recent, tokens, coder } =
            &mut **self.state.get_or_insert_with(State::spare_or_new);
        let tokens = tokenize(window.load(block), block.len(), hints, recent, tokens);
        // Stored as it is, a block takes five bytes more.
        let limit = block.len() + 5;
        let blocks_left = std::mem::take(&mut self.blocks_left);
        if tokens.len() < MIN_SHARING_TOKENS {
            coder.fit(tokens);
            return coder.write(tokens, limit, out);
        }
        if blocks_left > 0 {
            // If tokens have become 3% longer, the data has changed and needs new codes.
            let expected = self.trained_bytes_per_token * tokens.len() as f32;
            if let Some(size) = coder.write(tokens, limit.min((1.03 * expected) as usize), out) {
                self.blocks_left = blocks_left - 1;
                return Some(size);
            }
        }
        coder.train(tokens);
        let size = coder.write(tokens, limit, out)?;
        self.blocks_left = SHARING_BLOCKS - 1;
        self.trained_bytes_per_token = size as f32 / tokens.len() as f32;
        Some(size)
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        if let Some(state) = self.state.take() {
            // `try_with` fails, where `with` would panic, if the thread is already shutting down.
            _ = SPARE.try_with(|spare| spare.set(Some(state)));
        }
    }
}

impl State {
    fn spare_or_new() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
            let (window, tokens) = (Window::new(), bytemuck::zeroed_box());
            Box::new(Self { window, recent: Recent::new(), tokens, coder: Coder::new() })
        })
    }
}
