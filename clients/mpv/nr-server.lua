-- Runs the picture through nr-server's frei0r plugin. docs/players.md has the keys and the options.

local options = { enabled = false, intensity = 1.0, scale = 1.0 }
require("mp.options").read_options(options, "nr-server")

local LABEL = "@nr-server"
local applied = nil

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

local function show()
    apply()
    mp.osd_message(options.enabled and string.format("nr-server: %.0f%%", 100 * options.intensity) or "nr-server: off")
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
