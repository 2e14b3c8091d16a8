-- Runs the picture through nr-server's frei0r plugin. docs/players.md has the keys and the options.

local options = { enabled = os.getenv("NR_MPV_ENABLED") == "1", intensity = 1.0, scale = 1.0 }
require("mp.options").read_options(options, "nr-server")

-- A frei0r filter gives one picture for each frame, and mpv would only warn of an option that it does not know.
if (mp.get_opt("nr-server-interpolate") or "1") ~= "1" then
    mp.msg.fatal("this script cannot interpolate; use nr-client video --interpolate, or nr.Render in VapourSynth")
    mp.commandv("quit", "2")
    return
end

local LABEL = "@nr-server"
local applied = nil

-- A filter that has given no sign of life for this long is not running.
local PATIENCE_SECONDS = 2

-- FFmpeg hands a frei0r plugin wrong pixels unless the width is a multiple of 16.
local function filter_for(width)
    return string.format(
        "%s:lavfi=[format=rgba,pad=%d:ih,frei0r=nr_server:%.2f|1|1|0|%.2f,crop=%d:ih:0:0]",
        LABEL, math.ceil(width / 16) * 16, options.intensity, options.scale, width)
end

local function apply()
    local width = mp.get_property_number("video-dec-params/w") or mp.get_property_number("width")
    if options.enabled and width and filter_for(width) ~= applied then
        applied = filter_for(width)
        mp.commandv("vf", "add", applied)
    elseif not options.enabled and applied then
        applied = nil
        mp.commandv("vf", "remove", LABEL)
    end
end

-- The plugin names a mapping after its state; see clients/frei0r/failure.h.
local function plugin_state()
    local maps = assert(io.open("/proc/self/maps"))
    local text = maps:read("*a")
    maps:close()
    return text:match("/memfd:nr%-server: (%a+) ([^\n]*) %(deleted%)")
end

local last_seen, shown = mp.get_time(), nil

-- Returns what is true of the picture, and whether it is a failure; or nothing while the filter is being replaced.
local function status()
    local state, detail = plugin_state()
    if state or not mp.get_property_native("video-out-params") or mp.get_property_bool("seeking") then
        last_seen = mp.get_time()
    end
    if state == "rendering" then
        return string.format("%.0f%%%s", 100 * options.intensity, detail == "builtin" and ", built-in model" or "")
    elseif state == "failed" then
        return "not rendering: " .. detail, true
    elseif mp.get_time() - last_seen > PATIENCE_SECONDS then
        return "not rendering: mpv cannot run the filter; start it as nr-mpv, with --hwdec=no or a -copy kind", true
    end
end

-- A failure stays on the screen. Anything else shows when it changes.
local function refresh()
    local text, failed = status()
    if text and text ~= shown then
        mp.msg.log(failed and "error" or "info", text)
    end
    if text and (text ~= shown or failed) then
        mp.osd_message("nr-server: " .. text, 2)
    end
    shown = text or shown
end

mp.add_periodic_timer(0.25, function()
    if options.enabled then
        refresh()
    end
end)

local function show()
    apply()
    shown, last_seen = nil, mp.get_time()
    mp.osd_message(options.enabled and "nr-server: starting" or "nr-server: off", options.enabled and 60 or 2)
end

local function toggle()
    options.enabled = not options.enabled
    show()
end

local function changing_intensity(step)
    return function()
        options.enabled = true
        options.intensity = math.max(0, math.min(1, options.intensity + step))
        show()
    end
end

mp.add_key_binding("n", "toggle", toggle)
mp.add_key_binding("ctrl+n", "weaker", changing_intensity(-0.1))
mp.add_key_binding("N", "stronger", changing_intensity(0.1))
mp.observe_property("video-dec-params/w", "number", apply)

-- Before the first frame is decoded, so that it is not missed.
mp.add_hook("on_preloaded", 50, function()
    for _, track in ipairs(mp.get_property_native("track-list")) do
        if options.enabled and track.type == "video" and track["demux-w"] then
            applied = filter_for(track["demux-w"])
            mp.commandv("vf", "add", applied)
            return
        end
    end
end)
