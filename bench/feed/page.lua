-- The first page of ARGV[1]'s timeline. Posts were pushed to the inbox on write, except the muted ones;
-- celebrities are merged in here. A post's key is its sequence number, which is also its score.
local user, size = ARGV[1], 20
local keys = redis.call('ZRANGE', 'inbox:' .. user, '0', '19', 'REV')
local stars = redis.call('SMEMBERS', 'stars:' .. user)
for s = 1, #stars do
  -- Only what is newer than the page's last post can matter.
  local extra = redis.call('ZRANGE', stars[s], '+inf', keys[size] or '-inf', 'BYSCORE', 'REV', 'LIMIT', '0', '20')
  local at = 1
  for e = 1, #extra do
    local key = extra[e]
    while keys[at] and keys[at] > key do at = at + 1 end
    if at > size then break end
    table.insert(keys, at, key)
    keys[size + 1] = nil
  end
end
if #keys == 0 then return '{"items":[]}' end

-- Bodies are stored ready to send, counts included, without their closing brace.
local bodies = redis.call('MGET', unpack(keys))
if ARGV[2] ~= 'liked' then
  return '{"items":[' .. table.concat(bodies, '},') .. '}]}'
end
local liked, parts = redis.call('SMISMEMBER', 'likes:' .. user, unpack(keys)), { '{"items":[' }
for i = 1, #bodies do
  parts[2 * i] = bodies[i]
  parts[2 * i + 1] = liked[i] == 1 and ',"liked":true},' or ',"liked":false},'
end
parts[#parts] = parts[#parts]:sub(1, -2) .. ']}'
return table.concat(parts)
