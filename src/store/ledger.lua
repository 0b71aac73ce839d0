-- KEYS: a hash of the amount of each hold, and under '' all that is held or spent; a sorted set of when holds lapse.
-- ARGV: the operation, then its arguments. Time is the server's, so that replicas' clocks do not matter.
local amounts, leases, operation, id = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function count(amount)
  redis.call('HINCRBY', amounts, '', string.format('%d', amount))
end

local function settle(hold, spent)
  local amount = redis.call('HGET', amounts, hold)
  if amount then count(spent - amount) end
  redis.call('HDEL', amounts, hold)
  redis.call('ZREM', leases, hold)
  if redis.call('HLEN', amounts) == 1 and redis.call('HGET', amounts, '') == '0' then redis.call('DEL', amounts) end
end

for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now)) do settle(lapsed, 0) end
if operation == 'holders' then return redis.call('ZRANGE', leases, 0, -1) end
if operation == 'settle' then return settle(id, tonumber(ARGV[3])) end

local least, most, cap, lease = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]
local amount = redis.call('HGET', amounts, id)
if not amount then
  local free = cap - (redis.call('HGET', amounts, '') or 0)
  if free < least then return nil end
  amount = math.min(free, most)
  redis.call('HSET', amounts, id, string.format('%d', amount))
  count(amount)
end
redis.call('ZADD', leases, string.format('%d', now + lease), id)
redis.call('PEXPIRE', amounts, lease)
redis.call('PEXPIRE', leases, lease)
return tonumber(amount)
