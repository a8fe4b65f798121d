"""`python -m pss_fast.training.code_finder WORK -o FOLDER`: trains the barcode finder."""

from pss_fast.training.splitting.fit_code_finder import main

if __name__ == "__main__":
    main()
