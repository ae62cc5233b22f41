test('layering', find_program('layering'), suite: 'structure')
test('manual_examples', find_program('manual_examples'), suite: 'structure')
test('headers_alone', find_program('headers_alone'), args: cpp.cmd_array(), suite: 'structure', timeout: 300)
