//! Huffman codes of limited length.

/// The size of deflate's largest alphabet.
const MAX_SYMBOLS: usize = 288;
const SYMBOL_BITS: u32 = 9;

/// The longest code that deflate allows.
pub(super) const MAX_CODE_BITS: usize = 15;

/// The length of each symbol's code, at most `limit`, or 0 for a symbol that has none. Each count
/// must be below 2^23.
///
/// The code is always complete and so has at least two symbols, because zlib refuses most
/// incomplete codes.
pub(super) fn code_lengths<const N: usize>(counts: &[u32; N], limit: usize) -> [u8; N] {
    // Each leaf is a count above a symbol, so that sorting orders the symbols by count.
    let (mut leaves, mut used) = ([0; N], 0);
    for (symbol, &count) in counts.iter().enumerate() {
        leaves[used] = count << SYMBOL_BITS | symbol as u32;
        used += usize::from(count > 0);
    }
    let symbol = |leaf: u32| (leaf % (1 << SYMBOL_BITS)) as usize;
    let mut lengths = [0; N];
    if used < 2 {
        let other = if used == 1 { symbol(leaves[0]).max(1) } else { 1 };
        (lengths[0], lengths[other]) = (1, 1);
        return lengths;
    }
    let leaves = &sorted::<N>(&leaves[..used])[..used];

    // The rarest symbols get the longest codes.
    let mut leaves_left = leaves;
    for (length, &count) in leaves_by_depth(leaves, limit).iter().enumerate().rev() {
        let these;
        (these, leaves_left) = leaves_left.split_at(count);
        these.iter().for_each(|&leaf| lengths[symbol(leaf)] = length as u8);
    }
    lengths
}

/// Sorts leaves that are in the order of their symbols. In a small block nearly all counts are
/// small, and a counting sort orders those several times as fast as comparisons would.
fn sorted<const N: usize>(leaves: &[u32]) -> [u32; N] {
    const LARGE: usize = 31;
    let bucket = |leaf: u32| LARGE.min((leaf >> SYMBOL_BITS) as usize);
    let (mut next, mut total) = ([0; LARGE + 1], 0);
    leaves.iter().for_each(|&leaf| next[bucket(leaf)] += 1);
    next.iter_mut().for_each(|next| total += std::mem::replace(next, total));
    let (mut sorted, first_large) = ([0; N], next[LARGE]);
    for &leaf in leaves {
        sorted[next[bucket(leaf)]] = leaf;
        next[bucket(leaf)] += 1;
    }
    sorted[first_large..total].sort_unstable();
    sorted
}

/// How many of the sorted `leaves` are at each depth of their Huffman tree, cut to `limit`.
fn leaves_by_depth(leaves: &[u32], limit: usize) -> [usize; MAX_CODE_BITS + 1] {
    // Inner nodes are made in order of weight, so the two lightest nodes of all are among the next
    // two leaves and the next two inner nodes. Both lists end with weights that are never chosen.
    let mut leaf_weights = [u32::MAX; MAX_SYMBOLS + 2];
    leaf_weights.iter_mut().zip(leaves).for_each(|(weight, leaf)| *weight = leaf >> SYMBOL_BITS);
    let (mut weights, mut parents) = ([u32::MAX; MAX_SYMBOLS], [0_u16; MAX_SYMBOLS]);
    let (mut leaf, mut inner, root) = (0, 0, leaves.len() - 2);
    for node in 0..=root {
        let (leaves, inners) = (&leaf_weights[leaf..leaf + 2], &weights[inner..inner + 2]);
        let leaves_taken =
            usize::from(leaves[0] <= inners[1]) + usize::from(leaves[1] <= inners[0]);
        weights[node] = leaves[0].min(inners[1]) + leaves[1].min(inners[0]);
        // For an inner node that is not taken now, this is overwritten when it is.
        parents[inner..inner + 2].fill(node as u16);
        leaf += leaves_taken;
        inner += 2 - leaves_taken;
    }

    // Going down from the root, each inner node turns one leaf into two that are one level deeper.
    // Where that would pass the limit, the deepest leaf that can be split is split instead.
    let (mut depths, mut by_depth) = ([0_u16; MAX_SYMBOLS], [0; MAX_CODE_BITS + 1]);
    by_depth[1] = 2;
    for node in (0..root).rev() {
        depths[node] = depths[usize::from(parents[node])] + 1;
        let mut depth = usize::from(depths[node]).min(limit - 1);
        while by_depth[depth] == 0 {
            depth -= 1;
        }
        by_depth[depth] -= 1;
        by_depth[depth + 1] += 2;
    }
    by_depth
}

/// The canonical code of each symbol (RFC 1951, section 3.2.2), reversed so that it can be written
/// least significant bit first.
pub(super) fn codes<const N: usize>(lengths: &[u8; N]) -> [u16; N] {
    let mut next = [0_u32; MAX_CODE_BITS + 1];
    let used =
        || lengths.iter().map(|&length| usize::from(length)).enumerate().filter(|it| it.1 > 0);
    used().for_each(|(_, length)| next[length] += 1);
    let mut first = 0;
    for next in &mut next[1..] {
        first = (first + std::mem::replace(next, first)) << 1;
    }
    let mut codes = [0; N];
    for (symbol, length) in used() {
        codes[symbol] = (next[length] as u16).reverse_bits() >> (16 - length);
        next[length] += 1;
    }
    codes
}
