"""What results say of animals and places: activity, occupancy, and stratified samples of an archive."""
