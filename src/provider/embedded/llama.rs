//! The Llama architecture's forward pass, on the CPU, for one sequence.
//!
//! `candle-transformers` has a Llama too, but for each token it copies the whole cache of keys and
//! values, and then repeats them for every query head. This one appends to the cache in place, and
//! lets the query heads of a group share their keys.

use std::num::NonZeroUsize;

use candle_core::{D, DType, Device, Module, Result, Tensor};
use candle_nn::kv_cache::KvCache;
use candle_nn::{
    Embedding, Linear, RmsNorm, VarBuilder, linear_no_bias, ops, rms_norm, rotary_emb,
};
use serde::Deserialize;
use serde_json::Value;

/// Keys and values have the shape (batch, heads, positions, head size).
const POSITION_AXIS: usize = 2;
/// A layer's cache grows by this many positions at a time.
const CACHE_GROWTH: usize = 256;

/// A model's weights.
pub(super) struct Llama {
    config: Config,
    embedding: Embedding,
    layers: Vec<Layer>,
    norm: RmsNorm,
    output_head: Linear,
}

/// A model's `config.json`.
#[derive(Clone, Deserialize)]
pub(super) struct Config {
    max_position_embeddings: usize,
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: NonZeroUsize,
    rms_norm_eps: f64,
    rope_theta: f32,
    rope_scaling: Option<Value>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

/// The keys and values of the tokens that one sequence has had so far.
pub(super) struct Cache {
    layers: Vec<KvCache>,
    token_count: usize,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    feed_forward_norm: RmsNorm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// The rotary embedding and the causal mask for the positions of the new tokens.
struct Positions {
    cos: Tensor,
    sin: Tensor,
    mask: Tensor,
}

impl Llama {
    pub fn load(config: Config, safetensors: &[u8]) -> Result<Self> {
        if config.model_type != "llama" || config.rope_scaling.is_some() {
            candle_core::bail!("only the llama architecture, without rope_scaling, is supported");
        }
        let weights = VarBuilder::from_slice_safetensors(safetensors, DType::F32, &Device::Cpu)?;
        let model = weights.pp("model");

        let embedding = candle_nn::embedding(
            config.vocab_size,
            config.hidden_size,
            model.pp("embed_tokens"),
        )?;
        let output_head = if config.tie_word_embeddings {
            Linear::new(embedding.embeddings().clone(), None)
        } else {
            linear_no_bias(config.hidden_size, config.vocab_size, weights.pp("lm_head"))?
        };

        let mut layers = Vec::new();
        for index in 0..config.num_hidden_layers {
            layers.push(Layer::load(&config, &model.pp("layers").pp(index))?);
        }
        let norm = rms_norm(config.hidden_size, config.rms_norm_eps, model.pp("norm"))?;
        Ok(Self {
            config,
            embedding,
            layers,
            norm,
            output_head,
        })
    }

    pub fn context_window(&self) -> usize {
        self.config.max_position_embeddings
    }

    pub fn empty_cache(&self) -> Cache {
        let empty_layer = |_| KvCache::new(POSITION_AXIS, CACHE_GROWTH);
        Cache {
            layers: self.layers.iter().map(empty_layer).collect(),
            token_count: 0,
        }
    }

    /// Adds `tokens` to the sequence, and returns the logits of the token that follows them.
    pub fn forward(&self, tokens: &[u32], cache: &mut Cache) -> Result<Tensor> {
        let positions = Positions::new(&self.config, cache.token_count, tokens.len())?;
        let token_ids = Tensor::new(tokens, &Device::Cpu)?;

        let mut hidden = self.embedding.forward(&token_ids)?;
        for (layer, layer_cache) in self.layers.iter().zip(&mut cache.layers) {
            hidden = (layer.attend(&self.config, &hidden, &positions, layer_cache)? + hidden)?;
            hidden = (layer.feed_forward(&hidden)? + hidden)?;
        }
        cache.token_count += tokens.len();

        let last = hidden.narrow(0, tokens.len() - 1, 1)?;
        last.apply(&self.norm)?.apply(&self.output_head)?.squeeze(0)
    }
}

impl Config {
    fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }
}

impl Layer {
    fn load(config: &Config, weights: &VarBuilder<'_>) -> Result<Self> {
        let hidden = config.hidden_size;
        let intermediate = config.intermediate_size;
        let key_value = config.head_size() * config.num_key_value_heads.get();

        let linear = |from, to, name: &str| linear_no_bias(from, to, weights.pp(name));
        let norm = |name: &str| rms_norm(hidden, config.rms_norm_eps, weights.pp(name));
        Ok(Self {
            attention_norm: norm("input_layernorm")?,
            query: linear(hidden, hidden, "self_attn.q_proj")?,
            key: linear(hidden, key_value, "self_attn.k_proj")?,
            value: linear(hidden, key_value, "self_attn.v_proj")?,
            output: linear(hidden, hidden, "self_attn.o_proj")?,
            feed_forward_norm: norm("post_attention_layernorm")?,
            gate: linear(hidden, intermediate, "mlp.gate_proj")?,
            up: linear(hidden, intermediate, "mlp.up_proj")?,
            down: linear(intermediate, hidden, "mlp.down_proj")?,
        })
    }

    /// Grouped-query attention. In a shape, `()` stands for the size that the others leave.
    fn attend(
        &self,
        config: &Config,
        hidden: &Tensor,
        positions: &Positions,
        cache: &mut KvCache,
    ) -> Result<Tensor> {
        let new_tokens = hidden.dim(0)?;
        let head_size = config.head_size();
        let groups = config.num_key_value_heads.get();

        let hidden = hidden.apply(&self.attention_norm)?;
        let project = |linear| {
            hidden
                .apply(linear)?
                .reshape((1, new_tokens, (), head_size))?
                .transpose(1, 2)?
                .contiguous()
        };
        let queries = positions.rotate(&project(&self.query)?)?;
        let new_keys = positions.rotate(&project(&self.key)?)?;
        let new_values = project(&self.value)?;

        let (keys, values) = cache.append(&new_keys, &new_values)?;
        let all_tokens = keys.dim(POSITION_AXIS)?;

        // The queries that share a key head are stacked, so that the keys are not copied for each.
        let queries = queries.reshape((1, groups, (), head_size))?;
        let scores = (queries.matmul(&keys.t()?)? / (head_size as f64).sqrt())?;
        let scores = scores
            .reshape(((), new_tokens, all_tokens))?
            .broadcast_add(&positions.mask)?;
        let weights = ops::softmax_last_dim(&scores)?.reshape((1, groups, (), all_tokens))?;

        weights
            .matmul(&values)?
            .reshape(((), new_tokens, head_size))?
            .transpose(0, 1)?
            .flatten_from(D::Minus2)?
            .apply(&self.output)
    }

    fn feed_forward(&self, hidden: &Tensor) -> Result<Tensor> {
        let hidden = hidden.apply(&self.feed_forward_norm)?;
        let gate = hidden.apply(&self.gate)?.silu()?;
        let gated = (gate * hidden.apply(&self.up)?)?;
        gated.apply(&self.down)
    }
}

impl Positions {
    /// For `count` new tokens, the first of which is at position `start`.
    fn new(config: &Config, start: usize, count: usize) -> Result<Self> {
        let end = start + count;
        let pairs = config.head_size() / 2;

        let mut angles = Vec::with_capacity(count * pairs);
        let mut mask = Vec::with_capacity(count * end);
        for position in start..end {
            for pair in 0..pairs {
                let positions_per_radian = config.rope_theta.powf(pair as f32 / pairs as f32);
                angles.push(position as f32 / positions_per_radian);
            }
            for other in 0..end {
                let is_later = other > position;
                mask.push(if is_later { f32::NEG_INFINITY } else { 0.0 });
            }
        }

        let angles = Tensor::from_vec(angles, (count, pairs), &Device::Cpu)?;
        Ok(Self {
            cos: angles.cos()?,
            sin: angles.sin()?,
            mask: Tensor::from_vec(mask, (count, end), &Device::Cpu)?,
        })
    }

    fn rotate(&self, heads: &Tensor) -> Result<Tensor> {
        rotary_emb::rope(heads, &self.cos, &self.sin)
    }
}
