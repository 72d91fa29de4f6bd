from wellkept.cli import main

main()
