//! A view of a JSON value that makes a validator pay for what it does.
//!
//! The validator has no limits of its own, but it reads a value only through these traits. Each
//! read spends steps, and each error that it builds is counted in bytes.

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{ptr, slice};

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, cmp};
use serde_json::{Map, Number, Value, map};

use super::json::{VALUE_BYTES, size_in_memory};
use crate::compute::spend;

/// The errors that one validation may build. Those of every branch that fails are among them.
const MAX_ERROR_BYTES: usize = 8 * 1024 * 1024;
/// The most that an index adds to a path.
const INDEX_BYTES: usize = 8;
const BYTES_PER_STEP: usize = 4;
const LOOKUP_STEPS: usize = 2;
const HASH_STEPS: usize = 8;

/// What one schema makes the validator do that does not show in its reads.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// The steps for coming to a value.
    pub value_steps: usize,
    /// The steps for reading a number.
    pub number_steps: usize,
    /// The steps for each byte of a member's name.
    pub name_byte_steps: usize,
    /// What an error takes, apart from its value and its path.
    pub error_bytes: usize,
}

/// Whether a validation holds strings to their `format`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Formats {
    #[default]
    Checked,
    Ignored,
}

/// The counts of one validation.
#[derive(Default)]
pub struct Meter {
    costs: Costs,
    formats: Formats,
    /// It is `None` if the validator builds no errors.
    error_bytes_left: Cell<Option<usize>>,
    first_fault: Cell<Option<*const Value>>,
}

/// The errors would have taken too much memory.
pub struct TooManyErrors {
    /// The value that the first was about. Only its address is of use.
    pub first_fault: Option<*const Value>,
}

/// The payload with which the validator's stack is unwound.
struct Stop;

impl Meter {
    pub fn new(costs: Costs, formats: Formats) -> Self {
        Self {
            costs,
            formats,
            ..Self::default()
        }
    }

    pub fn view<'a>(&'a self, value: &'a Value) -> View<'a, Value> {
        View {
            inner: value,
            meter: self,
            path_bytes: 0,
        }
    }

    /// Runs `validate`, and stops it if it builds too many errors.
    pub fn limit_errors<T>(&self, validate: impl FnOnce() -> T) -> Result<T, TooManyErrors> {
        self.error_bytes_left.set(Some(MAX_ERROR_BYTES));
        match catch_unwind(AssertUnwindSafe(validate)) {
            Ok(output) => Ok(output),
            Err(payload) if payload.is::<Stop>() => Err(TooManyErrors {
                first_fault: self.first_fault.get(),
            }),
            Err(payload) => resume_unwind(payload),
        }
    }

    fn count_error(&self, value: &Value, path_bytes: usize) {
        let Some(bytes_left) = self.error_bytes_left.get() else {
            return;
        };
        if self.first_fault.get().is_none() {
            self.first_fault.set(Some(ptr::from_ref(value)));
        }

        // Some errors copy their value, and escaping can double a path.
        let bytes = self.costs.error_bytes + size_in_memory(value) + 2 * path_bytes;
        spend(bytes / VALUE_BYTES);
        match bytes_left.checked_sub(bytes) {
            Some(bytes_left) => self.error_bytes_left.set(Some(bytes_left)),
            None => resume_unwind(Box::new(Stop)),
        }
    }
}

/// The representation of JSON whose nodes are [`View`]s.
pub struct Metered;

impl Json for Metered {
    type Node<'a> = View<'a, Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, f: impl FnOnce(View<'_, Value>) -> T) -> T {
        f(Meter::default().view(&Value::from(string)))
    }
}

/// A value, an object or an array, and the length of the path to it.
pub struct View<'a, T: ?Sized> {
    inner: &'a T,
    meter: &'a Meter,
    path_bytes: usize,
}

impl<T: ?Sized> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for View<'_, T> {}

impl<'a, T: ?Sized> View<'a, T> {
    pub fn formats(&self) -> Formats {
        self.meter.formats
    }

    fn with<U: ?Sized>(&self, inner: &'a U) -> View<'a, U> {
        View {
            inner,
            meter: self.meter,
            path_bytes: self.path_bytes,
        }
    }

    fn child(&self, value: &'a Value, name_bytes: usize) -> View<'a, Value> {
        spend(1 + self.meter.costs.value_steps);
        View {
            inner: value,
            meter: self.meter,
            path_bytes: self.path_bytes + name_bytes,
        }
    }

    fn read(&self) -> &'a T {
        spend(1);
        self.inner
    }
}

impl<'a> Node<'a, Metered> for View<'a, Value> {
    type Object = View<'a, Map<String, Value>>;
    type Array = View<'a, [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Some(self.with(Value::as_object(self.read())?))
    }

    fn as_array(&self) -> Option<Self::Array> {
        Some(self.with(Value::as_array(self.read())?.as_slice()))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.read().as_str()?;
        spend(text.len() / BYTES_PER_STEP);
        Some(Cow::Borrowed(text))
    }

    fn as_number(&self) -> Option<&'a Number> {
        let number = Value::as_number(self.read())?;
        spend(self.meter.costs.number_steps);
        Some(number)
    }

    fn as_boolean(&self) -> Option<bool> {
        self.read().as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self.read())
    }

    fn is_number(&self) -> bool {
        Value::is_number(self.read())
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.read())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        are_equal(self.inner, expected)
    }

    /// The validator calls this once for each error.
    fn to_value(&self) -> Cow<'a, Value> {
        self.meter.count_error(self.inner, self.path_bytes);
        Cow::Borrowed(self.read())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.read())
    }
}

impl<'a> Object<'a, Metered> for View<'a, Map<String, Value>> {
    type Node = View<'a, Value>;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        self.inner.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        spend(LOOKUP_STEPS + key.len() / BYTES_PER_STEP);
        Some(self.child(Map::get(self.inner, key)?, key.len()))
    }

    fn members(&self) -> Members<'a> {
        Members {
            object: *self,
            remaining: self.inner.iter(),
        }
    }

    fn try_for_each_name_node<B>(
        &self,
        (): &mut (),
        mut f: impl FnMut(<Metered as Json>::Node<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        for (name, _) in self.members() {
            f(self.with(&Value::from(name)))?;
        }
        ControlFlow::Continue(())
    }
}

pub struct Members<'a> {
    object: View<'a, Map<String, Value>>,
    remaining: map::Iter<'a>,
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, View<'a, Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (name, value) = self.remaining.next()?;
        let pattern_steps = name.len() * self.object.meter.costs.name_byte_steps;
        spend(LOOKUP_STEPS + name.len() / BYTES_PER_STEP + pattern_steps);
        Some((name, self.object.child(value, name.len())))
    }
}

impl<'a> Array<'a, Metered> for View<'a, [Value]> {
    type Node = View<'a, Value>;
    type ElementsIter = Elements<'a>;

    fn len(&self) -> usize {
        self.inner.len()
    }

    fn elements(&self) -> Elements<'a> {
        Elements {
            array: *self,
            remaining: self.inner.iter(),
        }
    }

    /// The validator's own hash ignores nesting, so many items can be made to share one.
    fn is_unique(&self) -> bool {
        let keys = RandomState::new();
        let mut hashed = Vec::with_capacity(self.inner.len());
        for item in self.inner {
            hashed.push((hash(item, &keys), item));
        }
        hashed.sort_unstable_by_key(|(hash, _)| *hash);

        for alike in hashed.chunk_by(|(left, _), (right, _)| left == right) {
            for (index, (_, item)) in alike.iter().enumerate() {
                if alike[..index]
                    .iter()
                    .any(|(_, other)| are_equal(item, other))
                {
                    return false;
                }
            }
        }
        true
    }
}

pub struct Elements<'a> {
    array: View<'a, [Value]>,
    remaining: slice::Iter<'a, Value>,
}

impl<'a> Iterator for Elements<'a> {
    type Item = View<'a, Value>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.array.child(self.remaining.next()?, INDEX_BYTES))
    }
}

fn are_equal(value: &Value, expected: &Value) -> bool {
    spend(size_in_memory(expected) / VALUE_BYTES);
    cmp::equal(value, expected)
}

/// Values that JSON Schema calls equal, such as `1` and `1.0`, have the same hash.
fn hash(value: &Value, keys: &RandomState) -> u64 {
    spend(HASH_STEPS);
    let mut hasher = keys.build_hasher();
    std::mem::discriminant(value).hash(&mut hasher);
    match value {
        Value::Null => {}
        Value::Bool(value) => value.hash(&mut hasher),
        Value::Number(number) => {
            // Adding zero turns a negative zero into a positive one.
            let number = number.as_f64().unwrap_or_default() + 0.0;
            number.to_bits().hash(&mut hasher);
        }
        Value::String(text) => {
            spend(text.len() / BYTES_PER_STEP);
            text.hash(&mut hasher);
        }
        Value::Array(items) => {
            for item in items {
                hash(item, keys).hash(&mut hasher);
            }
        }
        Value::Object(members) => {
            // The order of members makes no difference.
            let mut combined = 0;
            for (name, member) in members {
                spend(name.len() / BYTES_PER_STEP);
                combined ^= keys.hash_one((name, hash(member, keys)));
            }
            combined.hash(&mut hasher);
        }
    }
    hasher.finish()
}
