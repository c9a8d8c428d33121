from kess.cli import main

main()
