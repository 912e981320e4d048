-- For wrk, with one thread. soak.py writes the requests and their right answers to the folder.
local calls, answers, total, step, bad_every = {good = {}, bad = {}}, {}, 0, 0, 0
local sent, counts = -1, {good = 0, bad = 0, wrong = 0} -- wrk asks for one that it never sends

local function each_file(folder, name, take)
    for number = 0, math.huge do
        local file = io.open(string.format("%s/%s%d", folder, name, number), "rb")
        if not file then return end
        take(file:read("*a"))
        file:close()
    end
end

function init(args)
    total, step, bad_every = tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
    for kind, list in pairs(calls) do
        each_file(args[1], kind, function(bytes) table.insert(list, bytes) end)
        each_file(args[1], kind .. "-answer", function(bytes) answers[bytes] = kind end)
    end
end

function request()
    sent = sent + 1
    if sent > total then return wrk.format("GET", "/v2/health/live") end
    if sent % bad_every == 0 then return calls.bad[sent / bad_every % #calls.bad + 1] end
    return calls.good[sent % #calls.good + 1]
end

function response(status, _, body)
    if body == '{"live":true}\n' then return end
    local kind = answers[status .. body] or "wrong"
    counts[kind] = counts[kind] + 1
    local answered = counts.good + counts.bad + counts.wrong
    if answered % step == 0 or answered == total then
        print(string.format("answered %d %d %d", counts.good, counts.bad, counts.wrong))
        io.stdout:flush()
    end
    if answered == total then wrk.thread:stop() end
end

function done(summary)
    local errors = summary.errors
    print("broken " .. errors.connect + errors.read + errors.write + errors.timeout)
end
