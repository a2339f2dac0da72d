//! What goes over a session's socket: frames of one kind byte, a big-endian length, and that many bytes.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use unpark_hook::MAX_INPUT;

const HEADER: usize = 5;
const MESSAGE: u8 = 0;
const BYTES: u8 = 1;

#[derive(Debug, PartialEq, Eq)]
pub enum Frame<'a> {
    Message(&'a [u8]),
    /// Keys one way, output the other.
    Bytes(&'a [u8]),
}

impl Frame<'_> {
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let (kind, payload) = match *self {
            Self::Message(payload) => (MESSAGE, payload),
            Self::Bytes(payload) => (BYTES, payload),
        };
        out.push(kind);
        out.extend((payload.len() as u32).to_be_bytes());
        out.extend_from_slice(payload);
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::new();
    Frame::Message(&serde_json::to_vec(message).unwrap_or_default()).append_to(&mut frame);
    frame
}

pub fn decode<T: DeserializeOwned>(payload: &[u8]) -> io::Result<T> {
    serde_json::from_slice(payload).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Cuts a stream into frames, however it arrives.
#[derive(Debug, Default)]
pub struct Frames {
    buffer: Vec<u8>,
    consumed: usize,
}

impl Frames {
    pub fn extend(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    /// The length of the next frame with its header, once all of it is here.
    fn whole(&self) -> io::Result<Option<usize>> {
        let Some((&[kind, a, b, c, d], rest)) = self.buffer[self.consumed..].split_first_chunk() else {
            return Ok(None);
        };
        match u32::from_be_bytes([a, b, c, d]) as usize {
            _ if kind > BYTES => Err(io::Error::new(io::ErrorKind::InvalidData, "malformed frame")),
            length if length > MAX_INPUT => {
                Err(io::Error::new(io::ErrorKind::InvalidData, "a message is over the limit of 16 MiB"))
            }
            length => Ok((rest.len() >= length).then_some(HEADER + length)),
        }
    }

    pub fn pop(&mut self) -> io::Result<Option<Frame<'_>>> {
        let Some(length) = self.whole()? else { return Ok(None) };
        let frame = &self.buffer[self.consumed..][..length];
        self.consumed += length;
        Ok(Some(if frame[0] == BYTES { Frame::Bytes(&frame[HEADER..]) } else { Frame::Message(&frame[HEADER..]) }))
    }

    /// What has arrived after the last frame, for a stream that goes on without frames.
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// Blocks for the next frame. `None` at the end of the stream.
    pub fn read_from(&mut self, mut source: impl Read, scratch: &mut [u8]) -> io::Result<Option<Frame<'_>>> {
        while self.whole()?.is_none() {
            match source.read(scratch) {
                Ok(0) => return Ok(None),
                Ok(length) => self.extend(&scratch[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.pop()
    }
}
