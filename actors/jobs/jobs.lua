-- Every operation on the jobs in Redis. Running daemons and later releases read these keys, so a
-- change to them needs a new FORMAT. Each starts with the prefix and `jobs:`. Times are milliseconds
-- since 1970, by Redis's clock.
--
--   meta              a hash: format, and last_id
--   job:ID            a hash with FIELDS. state is 0 to 3, in the order of the next line
--   QUEUE:STATE       a sorted set of ids for each of ready, delayed, running and dead. A ready job's
--                     score is its id less PLACE times its priority. The others' is when their delay
--                     ends, their lease ends, or they died
--   QUEUE:keys        a hash from a unique key to the id that has it
--   schedules         a hash from a cron schedule's name to its last due time

local FORMAT = '1'
local FIELDS = {'queue', 'state', 'call', 'arguments', 'priority', 'attempts', 'max_attempts',
  'timeout', 'unique_key', 'token', 'pushed_at', 'due_at', 'error', 'traceparent'}
local READY, DELAYED, RUNNING, DEAD = 0, 1, 2, 3
local NAMES = {[0] = 'ready', 'delayed', 'running', 'dead'}
local PLACE = 2 ^ 45
local BATCH = 1000

local call = redis.call
local meta = KEYS[1]
local prefix, queue, operation = ARGV[1], ARGV[2], ARGV[3]
local base = prefix .. 'jobs:'
local unique_keys = base .. queue .. ':keys'
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local format = call('HGET', meta, 'format')
if format and format ~= FORMAT then
  return redis.error_reply('FORMAT the jobs are in format ' .. format .. ', which is unknown here')
end

local taken = 3
local function take()
  taken = taken + 1
  return ARGV[taken]
end

local function set_of(state) return base .. queue .. ':' .. NAMES[tonumber(state)] end
local function job(id) return base .. 'job:' .. id end
local function announce() call('PUBLISH', prefix .. 'events', 'cjobs:' .. queue) end

-- Lua would write a large number with an exponent, and lose digits.
local function text(number) return string.format('%.0f', number) end

local function first_of(state, most)
  return most > 0 and call('ZRANGE', set_of(state), 0, most - 1) or {}
end

local function least_score(state)
  return tonumber(call('ZRANGE', set_of(state), 0, 0, 'WITHSCORES')[2])
end

-- The rest are fields and their values.
local function move(id, from, to, score, ...)
  call('ZREM', set_of(from), id)
  call('ZADD', set_of(to), text(score), id)
  call('HSET', job(id), 'state', to, ...)
end

local function make_ready(id, from, ...)
  local priority = call('HGET', job(id), 'priority')
  -- Redis may have evicted it.
  if not priority then return call('ZREM', set_of(from), id) end
  move(id, from, READY, id - priority * PLACE, ...)
end

local function free_key(id, unique_key)
  if unique_key ~= '' and call('HGET', unique_keys, unique_key) == id then
    call('HDEL', unique_keys, unique_key)
  end
end

local function delete(id, state, unique_key)
  call('ZREM', set_of(state), id)
  free_key(id, unique_key)
  call('DEL', job(id))
end

local function append_record(answer, id, fields)
  answer[#answer + 1] = id
  for index = 1, #FIELDS do answer[#answer + 1] = fields[index] end
end

-- Returns the id, and whether the job is new.
local function push()
  local name, arguments, priority, most, timeout, unique_key, delay, traceparent =
    unpack(ARGV, taken + 1)
  local holder = unique_key ~= '' and call('HGET', unique_keys, unique_key)
  -- Redis may have evicted the holder.
  if holder and call('EXISTS', job(holder)) == 1 then return holder, false end
  -- Past maxmemory, Redis refuses this first write, and so the whole push.
  local id = text(call('HINCRBY', meta, 'last_id', 1))
  if not format then call('HSET', meta, 'format', FORMAT) end
  local state = tonumber(delay) > 0 and DELAYED or READY
  -- A Redis that has lost its data gives the same ids again. So tokens start from the time, and the
  -- verdict on an earlier job does not fit a later one.
  call('HSET', job(id), 'queue', queue, 'state', state, 'call', name, 'arguments', arguments,
    'priority', priority, 'attempts', 0, 'max_attempts', most, 'timeout', timeout,
    'unique_key', unique_key, 'token', text(now), 'pushed_at', text(now),
    'due_at', text(now + delay), 'error', '', 'traceparent', traceparent)
  call('ZADD', set_of(state), text(state == READY and id - priority * PLACE or now + delay), id)
  if unique_key ~= '' then call('HSET', unique_keys, unique_key, id) end
  announce()
  return id, true
end

local function settle(id, token, what, delay, error)
  local state, own_token, unique_key = unpack(call('HMGET', job(id), 'state', 'token', 'unique_key'))
  if tonumber(state) ~= RUNNING or own_token ~= token then return 0 end
  if what == 'done' then
    delete(id, RUNNING, unique_key)
    return 1
  end
  if what == 'give_back' then
    make_ready(id, RUNNING)
    call('HINCRBY', job(id), 'attempts', -1)
  else
    move(id, RUNNING, what == 'bury' and DEAD or DELAYED, now + delay, 'due_at', text(now + delay))
  end
  if error ~= '' then call('HSET', job(id), 'error', error) end
  if what == 'release' then call('HINCRBY', job(id), 'max_attempts', 1) end
  if what == 'bury' then free_key(id, unique_key) else announce() end
  return 1
end

-- Returns how many it has buried.
local function make_due_jobs_ready(lost_attempt)
  local buried = 0
  for _, id in ipairs(call('ZRANGEBYSCORE', set_of(RUNNING), '-inf', text(now), 'LIMIT', 0, BATCH)) do
    local attempts, most, unique_key =
      unpack(call('HMGET', job(id), 'attempts', 'max_attempts', 'unique_key'))
    if attempts and tonumber(attempts) >= tonumber(most) then
      move(id, RUNNING, DEAD, now, 'error', lost_attempt)
      free_key(id, unique_key)
      buried = buried + 1
    else
      make_ready(id, RUNNING, 'error', lost_attempt, 'due_at', text(now))
    end
  end
  for _, id in ipairs(call('ZRANGEBYSCORE', set_of(DELAYED), '-inf', text(now), 'LIMIT', 0, BATCH)) do
    make_ready(id, DELAYED)
  end
  return buried
end

-- The answer is the time to the next change or -1, the number buried, a flag for each verdict, and
-- then the records.
local function play()
  local lease_end, wanted, lost_attempt, ahead = now + take(), tonumber(take()), take(), take()
  local answer = {-1, 0}
  -- A first write that cannot take memory lets the script go on past maxmemory, so a full Redis
  -- drains. A replica refuses it.
  call('HDEL', meta, '')
  for _ = 1, take() do
    local id, token, attempts = take(), take(), take()
    local state, own_token = unpack(call('HMGET', job(id), 'state', 'token'))
    if tonumber(state) == RUNNING and own_token == token then
      call('HSET', job(id), 'attempts', attempts)
    end
  end
  for _ = 1, take() do answer[#answer + 1] = settle(take(), take(), take(), take(), take()) end
  for _ = 1, take() do
    local id, token = take(), take()
    if call('HGET', job(id), 'token') == token then
      call('ZADD', set_of(RUNNING), 'XX', text(lease_end), id)
    end
  end
  if wanted == 0 then return answer end

  answer[2] = make_due_jobs_ready(lost_attempt)
  local claimed = first_of(READY, wanted)
  local counted = wanted - ahead
  for _, id in ipairs(claimed) do
    local fields = call('HMGET', job(id), unpack(FIELDS))
    if fields[1] then
      fields[2], fields[6], fields[10] =
        RUNNING, fields[6] + (counted > 0 and 1 or 0), text(fields[10] + 1)
      counted = counted - 1
      move(id, READY, RUNNING, lease_end, 'attempts', fields[6], 'token', fields[10])
      append_record(answer, id, fields)
    else
      call('ZREM', set_of(READY), id)
      answer[1] = 0
    end
  end
  if #claimed < wanted then
    local soonest = math.min(least_score(DELAYED) or math.huge, least_score(RUNNING) or math.huge)
    if soonest < math.huge then answer[1] = math.max(soonest - now, 0) end
  end
  return answer
end

-- The answer is the number in each state, and then for how long the oldest has waited, or -1.
local function count()
  local answer, oldest, after = {}, least_score(DELAYED) or math.huge, '-inf'
  for state = READY, DEAD do answer[state + 1] = call('ZCARD', set_of(state)) end
  -- The first job of each priority.
  while true do
    local id, score =
      unpack(call('ZRANGEBYSCORE', set_of(READY), after, '+inf', 'WITHSCORES', 'LIMIT', 0, 1))
    if not id then break end
    oldest = math.min(oldest, tonumber(call('HGET', job(id), 'due_at')) or math.huge)
    after = text(score - id + PLACE)
  end
  answer[5] = oldest <= now and now - oldest or -1
  return answer
end

-- Calls `visit` with the id and the fields of each job of a selection, and counts those that it takes.
local function for_each_selected(visit)
  local state, id, most = take(), take(), tonumber(take())
  local count = 0
  for _, each in ipairs(id ~= '' and {id} or first_of(state, most)) do
    local fields = call('HMGET', job(each), unpack(FIELDS))
    if fields[1] == queue and visit(each, fields) then count = count + 1 end
  end
  return count
end

local function list()
  local answer = {}
  for_each_selected(function(id, fields) append_record(answer, id, fields) end)
  return answer
end

local function revive()
  local count = for_each_selected(function(id, fields)
    if tonumber(fields[2]) ~= DEAD then return false end
    local keeps_key = fields[9] ~= '' and call('HSETNX', unique_keys, fields[9], id) == 1
    make_ready(id, DEAD, 'attempts', 0, 'due_at', text(now), 'unique_key', keeps_key and fields[9] or '')
    return true
  end)
  announce()
  return count
end

local function remove()
  return for_each_selected(function(id, fields)
    if tonumber(fields[2]) == RUNNING then return false end
    delete(id, fields[2], fields[9])
    return true
  end)
end

-- The answer is the last due time, whether the run was pushed, and whether it was skipped.
local function fire()
  local name, due = take(), take()
  local has_run = #ARGV > taken
  local last = call('HGET', base .. 'schedules', name)
  if last and (not has_run or tonumber(last) >= tonumber(due)) then return {last, 0, 0} end
  call('HSET', base .. 'schedules', name, due)
  if not format then call('HSET', meta, 'format', FORMAT) end
  if not has_run then return {due, 0, 0} end
  local _, is_new = push()
  return {due, is_new and 1 or 0, is_new and 0 or 1}
end

local operations =
  {push = push, play = play, count = count, list = list, revive = revive, remove = remove, fire = fire}
return (operations[operation]())
