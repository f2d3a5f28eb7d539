subdir('text')
subdir('dat')
subdir('proto')
subdir('html')
