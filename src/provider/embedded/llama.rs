//! The Llama architecture's forward pass, on the CPU, for one sequence.

use candle_core::{D, DType, Device, Module, Result, Tensor};
use candle_nn::kv_cache::KvCache;
use candle_nn::{
    Embedding, Linear, RmsNorm, VarBuilder, linear_no_bias, ops, rms_norm, rotary_emb,
};
use serde::Deserialize;

/// How many positions a layer's cache grows by.
const CACHE_STEP: usize = 256;

pub(super) struct Llama {
    pub shape: Shape,
    embedding: Embedding,
    layers: Vec<Layer>,
    norm: RmsNorm,
    head: Linear,
}

/// A model's `config.json`.
#[derive(Clone, Deserialize)]
pub(super) struct Shape {
    pub max_position_embeddings: usize,
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: std::num::NonZeroUsize,
    num_key_value_heads: std::num::NonZeroUsize,
    rms_norm_eps: f64,
    rope_theta: f32,
    rope_scaling: Option<serde_json::Value>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

/// What the model remembers of the tokens that it has read.
pub(super) struct Memory {
    layers: Vec<KvCache>,
    length: usize,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    feed_norm: RmsNorm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// What attention needs to know of where the new tokens stand.
struct Positions {
    cos: Tensor,
    sin: Tensor,
    mask: Tensor,
}

impl Llama {
    pub fn load(shape: Shape, safetensors: &[u8]) -> Result<Self> {
        if shape.model_type != "llama" || shape.rope_scaling.is_some() {
            candle_core::bail!("only the llama architecture, without rope_scaling, is supported");
        }
        let weights = VarBuilder::from_slice_safetensors(safetensors, DType::F32, &Device::Cpu)?;
        let model = weights.pp("model");
        let embedding = candle_nn::embedding(
            shape.vocab_size,
            shape.hidden_size,
            model.pp("embed_tokens"),
        )?;
        let head = if shape.tie_word_embeddings {
            Linear::new(embedding.embeddings().clone(), None)
        } else {
            linear_no_bias(shape.hidden_size, shape.vocab_size, weights.pp("lm_head"))?
        };
        let layers = (0..shape.num_hidden_layers)
            .map(|index| Layer::load(&shape, &model.pp("layers").pp(index)));
        let layers = layers.collect::<Result<_>>()?;
        let norm = rms_norm(shape.hidden_size, shape.rms_norm_eps, model.pp("norm"))?;
        Ok(Self {
            shape,
            embedding,
            layers,
            norm,
            head,
        })
    }

    pub fn blank_memory(&self) -> Memory {
        Memory {
            layers: self
                .layers
                .iter()
                .map(|_| KvCache::new(2, CACHE_STEP))
                .collect(),
            length: 0,
        }
    }

    /// Reads `tokens`, and scores each token that could follow them.
    pub fn read(&self, tokens: &[u32], memory: &mut Memory) -> Result<Tensor> {
        let positions = Positions::new(&self.shape, memory.length, tokens.len())?;
        let mut state = self
            .embedding
            .forward(&Tensor::new(tokens, &Device::Cpu)?)?;
        for (layer, cache) in self.layers.iter().zip(&mut memory.layers) {
            state = (layer.attend(&self.shape, &state, &positions, cache)? + state)?;
            state = (layer.feed(&state)? + state)?;
        }
        memory.length += tokens.len();
        let last = state.narrow(0, tokens.len() - 1, 1)?;
        last.apply(&self.norm)?.apply(&self.head)?.squeeze(0)
    }
}

impl Shape {
    fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }
}

impl Layer {
    fn load(shape: &Shape, weights: &VarBuilder<'_>) -> Result<Self> {
        let (hidden, inner) = (shape.hidden_size, shape.intermediate_size);
        let shared = shape.head_size() * shape.num_key_value_heads.get();
        let linear = |from, to, name: &str| linear_no_bias(from, to, weights.pp(name));
        let norm = |name: &str| rms_norm(hidden, shape.rms_norm_eps, weights.pp(name));
        Ok(Self {
            attention_norm: norm("input_layernorm")?,
            query: linear(hidden, hidden, "self_attn.q_proj")?,
            key: linear(hidden, shared, "self_attn.k_proj")?,
            value: linear(hidden, shared, "self_attn.v_proj")?,
            output: linear(hidden, hidden, "self_attn.o_proj")?,
            feed_norm: norm("post_attention_layernorm")?,
            gate: linear(hidden, inner, "mlp.gate_proj")?,
            up: linear(hidden, inner, "mlp.up_proj")?,
            down: linear(inner, hidden, "mlp.down_proj")?,
        })
    }

    fn attend(
        &self,
        shape: &Shape,
        state: &Tensor,
        positions: &Positions,
        cache: &mut KvCache,
    ) -> Result<Tensor> {
        let (count, size, groups) = (
            state.dim(0)?,
            shape.head_size(),
            shape.num_key_value_heads.get(),
        );
        let state = state.apply(&self.attention_norm)?;
        let heads = |linear| {
            state
                .apply(linear)?
                .reshape((1, count, (), size))?
                .transpose(1, 2)?
                .contiguous()
        };
        let rotated = |linear| rotary_emb::rope(&heads(linear)?, &positions.cos, &positions.sin);
        let (keys, values) = cache.append(&rotated(&self.key)?, &heads(&self.value)?)?;

        // The queries that share a key head are stacked, so that the keys need not be copied for each.
        let queries = rotated(&self.query)?.reshape((1, groups, (), size))?;
        let scores = (queries.matmul(&keys.t()?)? / (size as f64).sqrt())?;
        let scores = scores
            .reshape(((), count, keys.dim(2)?))?
            .broadcast_add(&positions.mask)?;
        let weights = ops::softmax_last_dim(&scores)?.reshape((1, groups, (), keys.dim(2)?))?;
        let mixed = weights.matmul(&values)?.reshape(((), count, size))?;
        mixed
            .transpose(0, 1)?
            .flatten_from(D::Minus2)?
            .apply(&self.output)
    }

    fn feed(&self, state: &Tensor) -> Result<Tensor> {
        let state = state.apply(&self.feed_norm)?;
        (state.apply(&self.gate)?.silu()? * state.apply(&self.up)?)?.apply(&self.down)
    }
}

impl Positions {
    fn new(shape: &Shape, start: usize, count: usize) -> Result<Self> {
        let (end, pairs) = (start + count, shape.head_size() / 2);
        let angle = |position: usize, pair: usize| {
            position as f32 / shape.rope_theta.powf(pair as f32 / pairs as f32)
        };
        let angles =
            (start..end).flat_map(|position| (0..pairs).map(move |pair| angle(position, pair)));
        let angles = Tensor::from_iter(angles, &Device::Cpu)?.reshape((count, pairs))?;
        let hidden = |position, other| {
            if other > position {
                f32::NEG_INFINITY
            } else {
                0.0
            }
        };
        let mask =
            (start..end).flat_map(|position| (0..end).map(move |other| hidden(position, other)));
        let mask = Tensor::from_iter(mask, &Device::Cpu)?.reshape((count, end))?;
        Ok(Self {
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask,
        })
    }
}
