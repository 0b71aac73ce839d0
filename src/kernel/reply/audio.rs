//! Joins streamed speech into one file.

use std::io::Cursor;

use bytes::Bytes;
use hound::{SampleFormat, WavSpec, WavWriter};

use crate::file::{mime_essence, mime_parameter};

/// What every provider sends when it does not say.
const USUAL_RATE: u32 = 24_000;

pub struct Audio {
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

    /// Its type and bytes. Raw PCM becomes a WAV file, and some models label a WAV file as raw PCM.
    pub fn into_file(self) -> (String, Bytes) {
        let is_raw = matches!(
            mime_essence(&self.mime_type).as_str(),
            "audio/l16" | "audio/pcm"
        );
        if self.data.starts_with(b"RIFF") {
            return ("audio/wav".to_owned(), self.data.into());
        }
        match is_raw.then(|| self.wav()) {
            Some(Ok(wav)) => ("audio/wav".to_owned(), wav.into()),
            _ => (self.mime_type, self.data.into()),
        }
    }

    fn wav(&self) -> hound::Result<Vec<u8>> {
        let parameter = |name: &str| mime_parameter(&self.mime_type, name)?.parse::<u32>().ok();
        let channels = if parameter("channels") == Some(2) {
            2
        } else {
            1
        };
        let sample_rate = parameter("rate")
            .filter(|rate| (1..=384_000).contains(rate))
            .unwrap_or(USUAL_RATE);
        let mut wav = Cursor::new(Vec::with_capacity(self.data.len() + 44));
        let mut writer = WavWriter::new(
            &mut wav,
            WavSpec {
                channels,
                sample_rate,
                bits_per_sample: 16,
                sample_format: SampleFormat::Int,
            },
        )?;
        let whole_frames =
            &self.data[..self.data.len() - self.data.len() % (2 * usize::from(channels))];
        whole_frames
            .as_chunks()
            .0
            .iter()
            .try_for_each(|sample| writer.write_sample(i16::from_le_bytes(*sample)))?;
        writer.finalize()?;
        Ok(wav.into_inner())
    }
}
