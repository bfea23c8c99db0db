//! Turning a file as it was saved into UTF-8 with plain line feeds.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// The first byte of gzip data, with which no text begins.
const GZIP: &[u8] = &[0x1f];

pub(super) fn to_utf8<'a>(source: impl Read + 'a, max_unpacked: u64) -> io::Result<impl Read + 'a> {
    let mut source = BufReader::new(source);
    let bytes: Box<dyn Read> = match source.fill_buf()?.starts_with(GZIP) {
        true => Box::new(Unpacked {
            gzip: MultiGzDecoder::new(source).take(max_unpacked.saturating_add(1)),
            limit: max_unpacked,
        }),
        false => Box::new(source),
    };
    Ok(LineFeeds {
        text: DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .build(bytes),
        after_return: false,
    })
}

struct Unpacked<R> {
    gzip: io::Take<MultiGzDecoder<R>>,
    limit: u64,
}

impl<R: BufRead> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let cause = match self.gzip.read(buffer) {
            Ok(count) if self.gzip.limit() > 0 => return Ok(count),
            Ok(_) => format!("it comes to more than the limit of {} bytes", self.limit),
            Err(error) => error.to_string(),
        };
        Err(io::Error::other(format!(
            "cannot unpack the gzip data: {cause}"
        )))
    }
}

/// Turns each `\r` or `\r\n` into `\n`. It passes a line on at the `\r`, without waiting to see
/// whether a `\n` follows.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            // Most files have no `\r`, and looking for one is much quicker than the loop below.
            if !self.after_return && !buffer[..read].contains(&b'\r') {
                return Ok(read);
            }
            let mut kept = 0;
            for at in 0..read {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
