-- Adds entries to a log that has the expected length, and renews the log either way.
local log = KEYS[1]
local expected_length = tonumber(ARGV[1])
local ttl_ms = ARGV[2]
-- The remaining arguments are the entries.

if redis.call('LLEN', log) == expected_length then
  for index = 3, #ARGV do
    redis.call('RPUSH', log, ARGV[index])
  end
end
redis.call('PEXPIRE', log, ttl_ms)
