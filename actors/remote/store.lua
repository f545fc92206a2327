-- Every operation on an entry in Redis. Redis runs one script at a time, so each is atomic across
-- daemons. Running daemons and later releases read these keys: a change to them needs a new FORMAT.
--
--   entry   a hash: format, type, limit (0 is none), and for a channel, closed
--   data    a channel's list, a map's hash, or a counter's 8 bytes (big-endian)
--   expiry  a sorted set: a map's keys or a channel's leases, by the millisecond at which each ends
--   unreadable  a list: a channel's items that a receiver could not decode. It may be ignored
--   taken   a hash: for each lease, a MessagePack array of the microsecond at which it began, and
--           the items that a daemon took under it. It may be ignored
--   events  a Pub/Sub channel: 'c' and a key whose waiters should look again, or 'r' and one removed

-- A call with no keys is about no entry. It sends 'b' and a topic's message on the events channel.
if #KEYS == 0 then return redis.call('PUBLISH', ARGV[1], ARGV[2]) end

local FORMAT = '1'
local entry, data, expiry, unreadable, taken = unpack(KEYS)
local events, key, wanted_type, wanted_limit, operation = unpack(ARGV, 1, 5)
local FIRST = 6
local call = redis.call

local format, stored_type, limit, closed =
  unpack(call('HMGET', entry, 'format', 'type', 'limit', 'closed'))

local function announce()
  call('PUBLISH', events, 'c' .. key)
end

-- A write that changes nothing. A replica refuses it. And past maxmemory, Redis lets a script write
-- only if its first write could not take memory, as this one cannot.
local function empty_write()
  call('HDEL', entry, '')
end

if operation == 'remove' then
  local removed = call('UNLINK', entry, data, expiry, unreadable, taken)
  call('PUBLISH', events, 'r' .. key)
  return removed
end

if format and format ~= FORMAT then
  return redis.error_reply('FORMAT the entry is in format ' .. format .. ', which is unknown here')
end
if operation == 'find' or (operation == 'create' and format) then
  empty_write()
  return {stored_type, limit}
end
if format and stored_type ~= wanted_type then
  return redis.error_reply('WRONGTYPE the key has been removed, and is now a ' ..
    tostring(stored_type))
end
limit = tonumber(limit or wanted_limit)

-- An entry that was removed, or that Redis has lost, reads as empty, and a write brings it back.
local function keep()
  if not format then
    call('HSET', entry, 'format', FORMAT, 'type', wanted_type, 'limit', wanted_limit)
  end
end

-- In milliseconds, and in microseconds.
local function clock()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000), time[1] * 1000000 + time[2]
end

local function channel()
  local count = call('LLEN', data)
  local outcome = {}

  local function push(command, first, amount)
    -- Lua unpacks only so many values at once.
    for from = first, first + amount - 1, 1000 do
      call(command, data, unpack(ARGV, from, math.min(from + 999, first + amount - 1)))
    end
    -- A daemon waits only after it has seen the channel empty, or full.
    if count == 0 and amount > 0 then announce() end
    count = count + amount
  end

  local function close()
    keep()
    call('HSET', entry, 'closed', 1)
    closed = true
    announce()
  end

  local function end_lease(id)
    call('ZREM', expiry, id)
    call('HDEL', taken, id)
  end

  local function put_back_lapsed(now)
    local lapsed = {}
    for _, id in ipairs(call('ZRANGEBYSCORE', expiry, '-inf', now)) do
      local packed = call('HGET', taken, id)
      end_lease(id)
      local _, lease = pcall(cmsgpack.unpack, packed)
      if type(lease) == 'table' and type(lease[1]) == 'number' and type(lease[2]) == 'table' then
        lapsed[#lapsed + 1] = lease
      elseif packed then
        call('RPUSH', unreadable, packed)
      end
    end
    table.sort(lapsed, function(one, other) return one[1] > other[1] end)
    if count == 0 and #lapsed > 0 then announce() end
    for _, lease in ipairs(lapsed) do
      for index = #lease[2], 1, -1 do count = call('LPUSH', data, lease[2][index]) end
    end
  end

  -- The milliseconds until a lease ends, if the channel is left empty and one is out, or else 0.
  -- Then the items.
  local function receive(wanted, id, term)
    local now, exactly = clock()
    put_back_lapsed(now)
    local items = count > 0 and call('LPOP', data, wanted) or {}
    if #items > 0 then
      call('HSET', taken, id, cmsgpack.pack({exactly, items}))
      call('ZADD', expiry, now + term, id)
    end
    if count >= limit and count - #items < limit then announce() end
    count = count - #items
    local first_end = count == 0 and call('ZRANGE', expiry, 0, 0, 'WITHSCORES')[2]
    table.insert(items, 1, first_end and first_end - now or 0)
    return items
  end

  if operation == 'receive' then
    outcome = receive(unpack(ARGV, FIRST, FIRST + 2))
  elseif operation == 'renew' then
    empty_write()
    local ends = clock() + ARGV[FIRST]
    for index = FIRST + 1, #ARGV do call('ZADD', expiry, 'XX', ends, ARGV[index]) end
  elseif operation == 'acknowledge' then
    for index = FIRST, #ARGV do end_lease(ARGV[index]) end
    -- Only now is a closed channel at its end.
    if closed and count == 0 and #call('ZRANGE', expiry, 0, 0) == 0 then announce() end
  elseif operation == 'send' and not closed and count < limit then
    keep()
    outcome = {math.min(#ARGV - FIRST + 1, limit - count)}
    push('RPUSH', FIRST, outcome[1])
  elseif operation == 'put_back' then
    empty_write()
    keep()
    push('LPUSH', FIRST, #ARGV - FIRST + 1)
  elseif operation == 'set_aside' then
    empty_write()
    keep()
    call('RPUSH', unreadable, ARGV[FIRST])
  elseif operation == 'count_unreadable' then
    outcome = {call('LLEN', unreadable)}
  elseif operation == 'discard_unreadable' then
    outcome = {call('LLEN', unreadable)}
    call('UNLINK', unreadable)
  elseif operation == 'retry_unreadable' then
    empty_write()
    outcome = {call('LLEN', unreadable)}
    for _ = 1, outcome[1] do call('LMOVE', unreadable, data, 'RIGHT', 'LEFT') end
    if count == 0 and outcome[1] > 0 then announce() end
    count = count + outcome[1]
  elseif operation == 'close' and not closed then
    close()
    outcome = {1}
  elseif operation == 'create' then
    push('RPUSH', FIRST + 1, #ARGV - FIRST)
    if ARGV[FIRST] == 'closed' then close() end
  end

  local answer = {count, math.max(limit - count, 0), closed and 1 or 0}
  for index, each in ipairs(outcome) do answer[index + 3] = each end
  return answer
end

local function map()
  local now = clock()

  local function drop(field)
    call('HDEL', data, field)
    call('ZREM', expiry, field)
  end

  local function get(field)
    local expires = call('ZSCORE', expiry, field)
    if expires and tonumber(expires) <= now then drop(field) end
    return call('HGET', data, field)
  end

  local function set(field, value, lifetime)
    call('HSET', data, field, value)
    if lifetime == 'forever' then
      call('ZREM', expiry, field)
    elseif lifetime ~= 'same' then
      call('ZADD', expiry, now + lifetime, field)
    end
  end

  -- Each call frees a few expired keys, so that none holds Redis up for long.
  local expired = call('ZRANGEBYSCORE', expiry, '-inf', now, 'LIMIT', 0, 100)
  for _, field in ipairs(expired) do drop(field) end

  local function count()
    return call('HLEN', data) - (#expired > 0 and call('ZCOUNT', expiry, '-inf', now) or 0)
  end

  if operation == 'read' then
    return {get(ARGV[FIRST])}
  elseif operation == 'write' then
    -- No stored value is empty, so an empty text stands for an absent key.
    local field, next, lifetime, expected = unpack(ARGV, FIRST, FIRST + 3)
    local before = get(field)
    local outcome = 'applied'
    if expected and expected ~= (before or '') then
      outcome = 'differs'
    elseif next == '' then
      drop(field)
    elseif not before and limit > 0 and count() >= limit then
      outcome = 'full'
    else
      keep()
      set(field, next, lifetime)
    end
    return {count(), outcome, before}
  elseif operation == 'list' then
    return call('HKEYS', data)
  elseif operation == 'create' then
    for index = FIRST, #ARGV, 3 do set(unpack(ARGV, index, index + 2)) end
  end
  local keys = count()
  if operation == 'clear' then call('UNLINK', data, expiry) end
  return keys
end

-- Lua's numbers are too narrow for a counter, so it only ever passes through here as text.
local function counter()
  local before = call('GET', data) or string.rep('\0', 8)
  local operand, expected = ARGV[FIRST], ARGV[FIRST + 1]
  if operation == 'get' or (expected and expected ~= before) then return before end
  if operation == 'add' and #before ~= 8 then return before end
  keep()
  call('BITFIELD', data, operation == 'add' and 'INCRBY' or 'SET', 'i64', 0, operand)
  return before
end

local apply = ({Channel = channel, Map = map, Counter = counter})[wanted_type]
if operation ~= 'create' then
  local answer = apply()
  -- What a replica reads may be stale. This comes last, so that maxmemory still holds.
  empty_write()
  return answer
end
keep()
call('UNLINK', data, expiry, unreadable, taken)
apply()
return {wanted_type, wanted_limit}
