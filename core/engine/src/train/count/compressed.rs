//! The bytes inside a file that may be compressed with gzip or Zstandard.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::BLOCK;

/// Public corpora are often made with `zstd --long=31`.
const MAX_WINDOW: u64 = 1 << 31;

/// Reads through the compression that the first bytes of `file` announce. No UTF-8 starts that way.
pub fn open<'a>(file: impl Read + Send + 'a) -> io::Result<Box<dyn BufRead + Send + 'a>> {
    let mut file = BufReader::with_capacity(BLOCK, file);
    Ok(match file.fill_buf()? {
        [0x1F, 0x8B, ..] => Box::new(BufReader::with_capacity(BLOCK, MultiGzDecoder::new(file))),
        // A frame, or the skippable frame that parallel compressors start with.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            let mut frame = FrameDecoder::new();
            frame.set_max_window_size(MAX_WINDOW);
            Box::new(BufReader::with_capacity(BLOCK, Frames { file, frame }))
        }
        _ => Box::new(file),
    })
}

/// All the Zstandard frames of a file. The decoder itself stops after one.
struct Frames<R> {
    file: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { file, frame } = self;
        while frame.can_collect() == 0 {
            if !frame.is_finished() {
                let block = BlockDecodingStrategy::UptoBlocks(1);
                frame.decode_blocks(&mut *file, block).map_err(io::Error::other)?;
                continue;
            }
            let stored = frame.get_checksum_from_data();
            if stored.is_some() && stored != frame.get_calculated_checksum() {
                return Err(io::Error::other("wrong checksum"));
            }
            if file.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match frame.init(&mut *file) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => {
                    if io::copy(&mut file.take(length.into()), &mut io::sink())? < length.into() {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                }
                started => started.map_err(io::Error::other)?,
            }
        }
        frame.read(buffer)
    }
}
