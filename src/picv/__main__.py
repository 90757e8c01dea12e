from picv.cli import main

main()
