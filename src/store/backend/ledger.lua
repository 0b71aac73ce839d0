-- Runs one operation on a ledger. The arguments are one of:
--   holders
--   settle ID SPENT
--   hold ID MIN MAX CAP LEASE_MS

-- This hash has the amount of each hold, and under TOTAL all that is held or spent.
local amounts = KEYS[1]
local TOTAL = ''
-- This sorted set has the time at which each hold expires.
local leases = KEYS[2]

-- The time is the server's, so that the replicas' clocks do not matter.
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local function add_to_total(amount)
  redis.call('HINCRBY', amounts, TOTAL, string.format('%d', amount))
end

local function settle(id, spent)
  local amount = redis.call('HGET', amounts, id)
  if amount then
    add_to_total(spent - amount)
  end
  redis.call('HDEL', amounts, id)
  redis.call('ZREM', leases, id)

  if redis.call('HLEN', amounts) == 1 and redis.call('HGET', amounts, TOTAL) == '0' then
    redis.call('DEL', amounts)
  end
end

local function hold(id, min, max, cap, lease_ms)
  local amount = redis.call('HGET', amounts, id)
  if not amount then
    local free = cap - (redis.call('HGET', amounts, TOTAL) or 0)
    if free < min then
      return nil
    end
    amount = math.min(free, max)
    redis.call('HSET', amounts, id, string.format('%d', amount))
    add_to_total(amount)
  end

  redis.call('ZADD', leases, string.format('%d', now_ms + lease_ms), id)
  redis.call('PEXPIRE', amounts, lease_ms)
  redis.call('PEXPIRE', leases, lease_ms)
  return tonumber(amount)
end

for _, expired in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now_ms)) do
  settle(expired, 0)
end

local operation = ARGV[1]
if operation == 'holders' then
  return redis.call('ZRANGE', leases, 0, -1)
elseif operation == 'settle' then
  return settle(ARGV[2], tonumber(ARGV[3]))
else
  return hold(ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6])
end
