from lightcf.cli import main

main()
