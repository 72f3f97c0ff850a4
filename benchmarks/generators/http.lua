-- Drives wrk from a plan (see load.py). Every request sent is answered and checked before the run ends.
local ffi = require("ffi")
ffi.cdef("typedef struct { long s, ns; } timespec; int clock_gettime(int, timespec *); int usleep(int);")
local MONOTONIC, timespec = 1, ffi.new("timespec")

local function now()
  ffi.C.clock_gettime(MONOTONIC, timespec)
  return tonumber(timespec.s) + tonumber(timespec.ns) / 1e9
end

local plan, head, key, started
local parts, slots = {}, {}
local sent, answered, next_look = 0, 0, 0
local probed, closing = false, false

function init(args)
  plan = dofile(args[1])
  key = plan.first % plan.keys
  for index, part in ipairs(plan.parts) do
    parts[index] = part
    if index % 2 == 0 then table.insert(slots, index) end
  end
  local authorization = plan.token == "" and "" or "\r\nAuthorization: Bearer " .. plan.token
  local connection = plan.keep_alive and "" or "\r\nConnection: close"
  head = "POST " .. wrk.path .. " HTTP/1.1\r\nHost: " .. wrk.headers.Host .. authorization .. connection
    .. "\r\nContent-Type: application/json\r\nContent-Length: "
end

local function next_body()
  key = (key + plan.stride) % plan.keys
  for _, index in ipairs(slots) do
    local slot = plan.parts[index]
    if slot == "+" then key = (key + plan.stride) % plan.keys end
    if slot == "N" then parts[index] = ("%012d"):format(plan.first + sent)
    elseif slot == "P" then parts[index] = plan.pool[key + 1]
    else parts[index] = ("%08d"):format(key) end
  end
  return table.concat(parts)
end

local function told_to_stop(time)
  if time < next_look then return false end
  next_look = time + 0.02
  return os.remove(plan.stop_file) ~= nil
end

function request()
  -- wrk asks for one request that it only parses.
  if not probed then
    probed = true
    return wrk.format()
  end
  if not started then
    -- A busy Node.js accepts one connection a turn of its loop, so let it accept them all first.
    ffi.C.usleep(30000)
    started = now()
  end
  if closing or sent == plan.calls then return "" end -- Writing nothing parks the connection.
  local body = next_body()
  sent = sent + 1
  return head .. #body .. "\r\n\r\n" .. body
end

local function is_right(body)
  if body:find('"errors"', 1, true) or not body:find(plan.literal, 1, true) then return false end
  local position = 0
  for _ = 1, plan.times do
    position = select(2, body:find(plan.pattern, position + 1))
    if not position then return false end
  end
  return true
end

local function finish(line)
  io.write(line, "\n")
  io.flush()
  wrk.thread:stop()
end

function response(status, _, body)
  answered = answered + 1
  if status ~= 200 or not is_right(body) then
    return finish(("wrong answer: HTTP %d %s"):format(status, body:sub(1, 300):gsub("\n", " ")))
  end
  local time = now()
  closing = closing or sent == plan.calls or time - started > plan.seconds or told_to_stop(time)
  if closing and answered == sent then finish(("finished %d %f"):format(answered, time - started)) end
end

function done(_, latency)
  io.write(("latency %f %f\n"):format(latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
