-- KEYS: the log. ARGV: the length that it must have, its life in ms, and the entries.
if redis.call('LLEN', KEYS[1]) == tonumber(ARGV[1]) then
  for index = 3, #ARGV do redis.call('RPUSH', KEYS[1], ARGV[index]) end
end
redis.call('PEXPIRE', KEYS[1], ARGV[2])
