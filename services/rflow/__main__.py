from rflow.cli import main

main()
