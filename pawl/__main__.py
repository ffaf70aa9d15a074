from pawl.cli import main

main()
