from bayesprior.cli import main

main()
