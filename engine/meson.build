subdir('graph')
subdir('plan')
subdir('gl')
subdir('run')
