-- Sends the NUL-terminated requests in the file args[1], in order, repeatedly.
local requests, sent = {}, 0

function init(args)
  local text, from = assert(io.open(args[1], "rb")):read("*a"), 1
  while from <= #text do
    local stop = text:find("\0", from, true)
    requests[#requests + 1] = text:sub(from, stop - 1)
    from = stop + 1
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("measured %f %d %d %d %d\n", summary.requests / summary.duration * 1e6,
    latency:percentile(50), latency:percentile(99), errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end
