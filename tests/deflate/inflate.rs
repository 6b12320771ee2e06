//! Inflating with three libraries. The fuzzer uses this too.

use std::mem::MaybeUninit;

use flate2::{Decompress, FlushDecompress, Status};

/// Checks that zlib, libdeflate and zlib-rs each read all of `data` as exactly `block`.
pub(crate) fn assert_inflates_to(data: &[u8], block: &[u8]) {
    type Inflate = fn(&[u8], &mut [u8]) -> usize;
    let libraries: [(_, Inflate); 3] =
        [("zlib", zlib), ("libdeflate", libdeflate), ("zlib-rs", zlib_rs)];
    for (name, inflate) in libraries {
        let mut out = vec![0; block.len() + 1];
        let filled = inflate(data, &mut out);
        assert!(out[..filled] == *block, "{name} inflates to other bytes");
    }
}

fn zlib(data: &[u8], out: &mut [u8]) -> usize {
    let mut stream = MaybeUninit::<libz_sys::z_stream>::zeroed();
    let (stream, size) = (stream.as_mut_ptr(), size_of::<libz_sys::z_stream>() as i32);
    // SAFETY: zlib initializes a zeroed stream, which does not move, and stays within the buffers.
    unsafe {
        // A negative window size selects raw deflate.
        assert_eq!(libz_sys::inflateInit2_(stream, -15, libz_sys::zlibVersion(), size), 0);
        ((*stream).next_in, (*stream).avail_in) = (data.as_ptr().cast_mut(), data.len() as u32);
        ((*stream).next_out, (*stream).avail_out) = (out.as_mut_ptr(), out.len() as u32);
        let status = libz_sys::inflate(stream, libz_sys::Z_FINISH);
        let (unread, filled) = ((*stream).avail_in, (*stream).total_out as usize);
        libz_sys::inflateEnd(stream);
        assert_eq!((status, unread), (libz_sys::Z_STREAM_END, 0), "zlib");
        filled
    }
}

fn libdeflate(data: &[u8], out: &mut [u8]) -> usize {
    libdeflater::Decompressor::new().deflate_decompress(data, out).expect("libdeflate")
}

fn zlib_rs(data: &[u8], out: &mut [u8]) -> usize {
    let mut stream = Decompress::new(false);
    let status = stream.decompress(data, out, FlushDecompress::Finish).expect("zlib-rs");
    assert_eq!((status, stream.total_in()), (Status::StreamEnd, data.len() as u64), "zlib-rs");
    stream.total_out() as usize
}
