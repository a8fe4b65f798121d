"""What runs the splitter for a whole job: batches, Ray, the watch folder and the review page."""
