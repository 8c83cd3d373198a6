from coterie.cli.main import main

main()
