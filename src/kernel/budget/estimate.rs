//! Guesses at token counts, for when a provider has given none and a tokenizer would cost too much.

use crate::proto as pb;
use crate::tokens::TEXT_BYTES_PER_TOKEN;

pub fn estimate_tokens(text_bytes: usize) -> i32 {
    let tokens = text_bytes.div_ceil(TEXT_BYTES_PER_TOKEN);
    tokens.try_into().unwrap_or(i32::MAX)
}

pub fn estimated_usage(input_tokens: i32, output_tokens: i32) -> pb::Usage {
    pb::Usage {
        input_tokens,
        output_tokens,
        total_tokens: input_tokens.saturating_add(output_tokens),
        estimated: true,
        ..Default::default()
    }
}
