from polysim.cli import main

main()
