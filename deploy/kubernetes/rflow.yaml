# Put your project file in place of this one.
name: my-project
config:
  monitoring: {}
