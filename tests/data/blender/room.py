"""Renders the room: blender --background --factory-startup --python room.py -- FOLDER"""

import sys

import bpy

FRAMES = 16
folder = sys.argv[-1]
scene = bpy.context.scene


def paint(thing, scale, first, second):
    material = bpy.data.materials.new("checks")
    material.use_nodes = True
    tree = material.node_tree
    checks = tree.nodes.new("ShaderNodeTexChecker")
    checks.inputs["Scale"].default_value = scale
    checks.inputs["Color1"].default_value = (*first, 1)
    checks.inputs["Color2"].default_value = (*second, 1)
    tree.links.new(checks.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    thing.data.materials.clear()
    thing.data.materials.append(material)


def move(thing, start, end):
    for frame, place in ((0, start), (FRAMES + 1, end)):
        thing.location = place
        thing.keyframe_insert("location", frame=frame)


bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
cube, camera, lamp = (bpy.data.objects[name] for name in ("Cube", "Camera", "Light"))
paint(cube, 3, (0.7, 0.2, 0.1), (0.8, 0.7, 0.3))
move(cube, (-2, 0, 0), (0, 1.5, 0))
move(camera, (6.4, -8.2, 5), (8.6, -5.4, 5))
lamp.data.shadow_soft_size, lamp.data.energy = 2.5, 1500
bpy.ops.mesh.primitive_uv_sphere_add(location=(1.8, -1.5, 0))
paint(bpy.context.object, 2, (0.1, 0.3, 0.7), (0.6, 0.7, 0.7))
bpy.ops.object.shade_smooth()
bpy.ops.mesh.primitive_cube_add(size=24, location=(4, -4, 11))
paint(bpy.context.object, 13, (0.3, 0.35, 0.3), (0.55, 0.5, 0.45))

scene.frame_end = FRAMES
scene.render.engine = "CYCLES"
scene.render.resolution_x, scene.render.resolution_y = 112, 64
scene.render.use_stamp_hostname = scene.render.use_stamp_filename = False
scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
scene.cycles.use_animated_seed = True
scene.cycles.max_bounces = 2
files = scene.render.image_settings
for name, samples, kind, codec in (
    ("clean", 256, "OPEN_EXR", "DWAA"),
    ("noisy", 4, "OPEN_EXR_MULTILAYER", "ZIP"),
):
    scene.view_layers[0].use_pass_vector = scene.view_layers[0].use_pass_z = name == "noisy"
    scene.cycles.samples, scene.render.filepath = samples, f"{folder}/{name}_####"
    files.file_format = kind
    files.color_depth, files.exr_codec = "16", codec
    bpy.ops.render.render(animation=True)
