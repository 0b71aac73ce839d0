// Prints schemas as Zod and TypeBox write them, each with a value that its generator takes and one that it refuses.
// NODE_PATH must lead to both packages.

const assert = require("node:assert");
const { Type } = require("@sinclair/typebox");
const { Value } = require("@sinclair/typebox/value");
const z = require("zod");

const UUID = "123e4567-e89b-42d3-a456-426614174000";

const Tree = z.object({
  get children() {
    return z.array(Tree);
  },
});
const Place = z.object({ city: z.string() }).meta({ id: "Place" });
const Pet = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("cat"), lives: z.int() }),
  z.object({ kind: z.literal("dog") }),
]);

// Each is a type, a valid value and an invalid one.
const ZOD = {
  string: [z.string().min(2).max(5000), "ab", "a"],
  email: [z.email(), "ann.b+c@example.com", "ann..b@example.com"],
  email_with_lookahead: [z.email().regex(/^(?!admin@)(?!.*\+)/), "ann@example.com", "admin@example.com"],
  html_email: [z.email({ pattern: z.regexes.html5Email }), "ann@example.com", "ann"],
  uuid: [z.uuid(), UUID, "123"],
  guid: [z.guid(), UUID, "123"],
  url: [z.url(), "https://example.com/a?b=c", 5],
  hostname: [z.hostname(), "api.example.com", "-a.example.com"],
  emoji: [z.emoji(), "😀", "a"],
  base64: [z.base64(), "aGk=", "aGk"],
  base64url: [z.base64url(), "aGk", "a+"],
  nanoid: [z.nanoid(), "V1StGXR8_Z5jdHi6B-myT", "short"],
  ulid: [z.ulid(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01"],
  ipv4: [z.ipv4(), "192.0.2.1", "192.0.2.256"],
  ipv6: [z.ipv6(), "2001:db8::1", "2001:db8"],
  cidr: [z.cidrv4(), "192.0.2.0/24", "192.0.2.0/33"],
  phone: [z.e164(), "+14155550123", "4155550123"],
  date: [z.iso.date(), "2028-02-29", "2026-02-29"],
  time: [z.iso.time(), "18:45", "24:00"],
  datetime: [z.iso.datetime(), "2026-01-05T18:45:00Z", "2026-01-05T18:45:00"],
  local_datetime: [z.iso.datetime({ local: true }), "2026-01-05T18:45:00", "2026-01-05"],
  duration: [z.iso.duration(), "P1Y2DT1H0.5S", "P1W2D"],
  slug: [z.string().regex(/^[\w-.]+$/), "v1.2-rc", "a b"],
  password: [z.string().regex(/^(?=.*\d)(?=.*[A-Z]).{8,}$/), "Abcdefg1", "abcdefg1"],
  quoted: [z.string().regex(/^(?<quote>['"]).*(?<!\\)\k<quote>$/), "'a'", "'a\""],
  letters: [z.string().regex(/^\p{L}+$/u), "Zoë", "Zo3"],
  affixes: [z.string().startsWith("a.").endsWith("z"), "a.z", "abz"],
  template: [z.templateLiteral([z.number(), "px"]), "12px", "12em"],
  integer: [z.int().positive(), 1, 0],
  price: [z.number().lt(100).multipleOf(0.01), 19.99, 100],
  boolean: [z.boolean(), true, "true"],
  literal: [z.literal(["a", 1]), 1, 2],
  nullable_enum: [z.enum(["a", "b"]).nullable(), null, "c"],
  nullable_number: [z.number().gt(0).nullable(), null, 0],
  optional: [z.object({ a: z.string().optional(), b: z.int().default(1) }), { b: 2 }, { a: 1, b: 2 }],
  array: [z.array(z.string()).min(1), ["a"], []],
  tuple: [z.tuple([z.string(), z.number()]), ["a", 1], ["a", true]],
  tuple_with_rest: [z.tuple([z.string()], z.number()), ["a", 1, 2], ["a", true]],
  record: [z.record(z.string(), z.number()), { a: 1 }, { a: "1" }],
  patterned_record: [z.looseRecord(z.string().regex(/^(?!_)/), z.number()), { a: 1, _b: "x" }, { a: "x" }],
  union: [z.union([z.string(), z.number()]), 1, true],
  discriminated_union: [Pet, { kind: "cat", lives: 9 }, { kind: "cat" }],
  intersection: [z.looseObject({ a: z.int() }).and(z.looseObject({ b: z.int() })), { a: 1, b: 2 }, { a: 1 }],
  strict_object: [z.strictObject({ a: z.any() }), { a: [null] }, { a: 1, b: 2 }],
  named: [z.array(Place.nullable()), [{ city: "Oslo" }, null], [{}]],
  recursive: [Tree, { children: [{ children: [] }] }, { children: [{}] }],
};

// These are the types that the older targets write in other ways.
const OLDER_TARGETS = ["draft-7", "draft-4", "openapi-3.0"];
const IN_OLDER_TARGETS = ["uuid", "integer", "nullable_enum", "nullable_number", "tuple", "named", "recursive"];

const Node = Type.Recursive((This) => Type.Object({ children: Type.Array(This) }));
const Orders = Type.Module({ Order: Type.Object({ id: Type.Ref("Id") }), Id: Type.Integer() });

const TYPEBOX = {
  string: [Type.String({ pattern: "^(?!-)[\\w-.]+$" }), "a.b", "-a"],
  integer: [Type.Integer({ exclusiveMinimum: 0 }), 1, 0],
  literals: [Type.Union([Type.Literal("a"), Type.Null()]), null, "b"],
  tuple: [Type.Tuple([Type.String(), Type.Number()]), ["a", 1], [1, "a"]],
  record: [Type.Record(Type.String(), Type.Number()), { a: 1 }, { a: "1" }],
  template: [Type.TemplateLiteral("on${open|close}"), "onopen", "on"],
  intersection: [Type.Intersect([Type.Object({ a: Type.Number() }), Type.Object({ b: Type.Any() })]), { a: 1, b: 2 }, {}],
  named: [Type.Object({ city: Type.String() }, { $id: "Place" }), { city: "Oslo" }, {}],
  recursive: [Node, { children: [{ children: [] }] }, { children: [{}] }],
  module: [Orders.Import("Order"), { id: 1 }, { id: "1" }],
};

const samples = [];

function add(name, schema, accepts, valid, invalid) {
  assert(accepts(valid), `${name} refuses its valid value`);
  assert(!accepts(invalid), `${name} takes its invalid value`);
  samples.push({ name, schema, valid, invalid });
}

function addZod(name, target) {
  const [type, valid, invalid] = ZOD[name];
  const object = z.object({ value: type });
  const accepts = (value) => object.safeParse(value).success;
  add(`Zod ${name} for ${target}`, z.toJSONSchema(object, { target }), accepts, { value: valid }, { value: invalid });
}

function addTypeBox(name, object, valid, invalid) {
  add(`TypeBox ${name}`, object, (value) => Value.Check(object, value), valid, invalid);
}

for (const name of Object.keys(ZOD)) {
  addZod(name, "draft-2020-12");
}
for (const target of OLDER_TARGETS) {
  for (const name of IN_OLDER_TARGETS) {
    addZod(name, target);
  }
}
for (const [name, [type, valid, invalid]] of Object.entries(TYPEBOX)) {
  addTypeBox(name, Type.Object({ value: type }), { value: valid }, { value: invalid });
}
addTypeBox("recursive root", ...TYPEBOX.recursive);
addTypeBox("module root", ...TYPEBOX.module);

console.log(JSON.stringify(samples));
