package main

var timeSeriesScenarios = []scenario{}
