"""The driver-trunk transfer study: does pretraining on another cabin corpus help to predict a driver's behaviour?"""
