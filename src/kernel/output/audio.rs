//! Joins streamed speech into one file.

use std::io::Cursor;

use bytes::Bytes;
use hound::{SampleFormat, WavSpec, WavWriter};

use crate::file::{mime_essence, mime_parameter};

/// The sample rate of every provider that does not name one.
const DEFAULT_SAMPLE_RATE: u32 = 24_000;
const MAX_SAMPLE_RATE: u32 = 384_000;
const WAV_HEADER_BYTES: usize = 44;
const BYTES_PER_SAMPLE: usize = 2;

/// The pieces of speech that a reply has brought so far.
pub(super) struct Audio {
    mime_type: String,
    data: Vec<u8>,
}

impl Audio {
    pub fn new(mime_type: String) -> Self {
        Self {
            mime_type: mime_type.to_ascii_lowercase(),
            data: Vec::new(),
        }
    }

    pub fn extend(&mut self, data: &[u8]) {
        self.data.extend_from_slice(data);
    }

    /// Returns the file's type and its bytes. Raw PCM, which few players open, becomes a WAV file.
    pub fn into_file(self) -> (String, Bytes) {
        // Some models label a WAV file as raw PCM.
        if self.data.starts_with(b"RIFF") {
            return ("audio/wav".to_owned(), self.data.into());
        }
        let essence = mime_essence(&self.mime_type);
        let is_raw_pcm = essence == "audio/l16" || essence == "audio/pcm";
        if is_raw_pcm && let Ok(wav) = self.to_wav() {
            return ("audio/wav".to_owned(), wav.into());
        }
        (self.mime_type, self.data.into())
    }

    fn to_wav(&self) -> hound::Result<Vec<u8>> {
        let channels = match self.number_parameter("channels") {
            Some(2) => 2,
            _ => 1,
        };
        let sample_rate = match self.number_parameter("rate") {
            Some(rate @ 1..=MAX_SAMPLE_RATE) => rate,
            _ => DEFAULT_SAMPLE_RATE,
        };
        let spec = WavSpec {
            channels,
            sample_rate,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };

        // A stream that was cut off can end inside a frame.
        let frame_bytes = BYTES_PER_SAMPLE * usize::from(channels);
        let whole_frames = &self.data[..self.data.len() - self.data.len() % frame_bytes];
        let (samples, _) = whole_frames.as_chunks::<BYTES_PER_SAMPLE>();

        let mut wav = Cursor::new(Vec::with_capacity(self.data.len() + WAV_HEADER_BYTES));
        let mut writer = WavWriter::new(&mut wav, spec)?;
        for sample in samples {
            writer.write_sample(i16::from_le_bytes(*sample))?;
        }
        writer.finalize()?;
        Ok(wav.into_inner())
    }

    fn number_parameter(&self, name: &str) -> Option<u32> {
        mime_parameter(&self.mime_type, name)?.parse().ok()
    }
}
