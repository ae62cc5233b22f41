gl_extensions = [
  'GL_ANGLE_pack_reverse_row_order',
  'GL_ARB_clip_control',
  'GL_ARB_draw_buffers_blend',
  'GL_ARB_get_program_binary',
  'GL_ARB_invalidate_subdata',
  'GL_ARB_parallel_shader_compile',
  'GL_ARB_query_buffer_object',
  'GL_ARB_robustness',
  'GL_ARB_separate_shader_objects',
  'GL_ARB_texture_storage',
  'GL_ARB_transform_feedback2',
  'GL_ARB_viewport_array',
  'GL_EXT_clip_control',
  'GL_EXT_clip_cull_distance',
  'GL_EXT_depth_bounds_test',
  'GL_EXT_disjoint_timer_query',
  'GL_EXT_draw_buffers_indexed',
  'GL_EXT_float_blend',
  'GL_EXT_robustness',
  'GL_EXT_sRGB_write_control',
  'GL_KHR_debug',
  'GL_KHR_parallel_shader_compile',
  'GL_KHR_robustness',
  'GL_MESA_pack_invert',
  'GL_NV_polygon_mode',
  'GL_OES_EGL_image_external',
  'GL_OES_EGL_image_external_essl3',
  'GL_OES_draw_buffers_indexed',
  'GL_OES_viewport_array',
]

# The compatibility profile is there for the state that its hosts can leave behind.
glad_files = custom_target(
  'glad',
  output: ['gl.c', 'gl.h', 'khrplatform.h'],
  command: [
    find_program('generate.sh'),
    find_program('glad'),
    '@PRIVATE_DIR@',
    '@OUTDIR@',
    '--api=gl:compatibility=4.6,gles2=3.2',
    '--extensions=' + ','.join(gl_extensions),
  ],
)

egl_extensions = [
  'EGL_EXT_create_context_robustness',
  'EGL_EXT_device_base',
  'EGL_EXT_device_drm',
  'EGL_EXT_device_persistent_id',
  'EGL_EXT_platform_base',
  'EGL_EXT_platform_device',
  'EGL_KHR_create_context',
  'EGL_KHR_no_config_context',
  'EGL_KHR_platform_gbm',
  'EGL_MESA_platform_surfaceless',
  'EGL_NV_device_cuda',
]

# Writes one header, whose loader is only compiled where a source asks for it.
generate_header = [find_program('generate_header.sh'), find_program('glad'), '@PRIVATE_DIR@', '@OUTPUT@']
egl_header = custom_target(
  output: 'egl.h',
  command: [generate_header, '--api=egl=1.5', '--extensions=' + ','.join(egl_extensions)],
)
